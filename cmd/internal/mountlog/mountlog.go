// Package mountlog keeps the log files of background mounts. Those in the
// default directory stay within a bound by themselves. Start at Open.
package mountlog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
)

const (
	// Limit bounds a directory of logs, as of the last mount.
	Limit = 64 << 20
	// maxSize is the size at which a default log drops its older half.
	maxSize = 4 << 20
	// keptFor is how long a default log outlives its last line.
	keptFor = 30 * 24 * time.Hour

	openFlags = os.O_CREATE | os.O_APPEND
)

// A Log is an open log file. One goroutine at a time may write to it.
type Log struct {
	*os.File
	bounded bool
}

// Open appends to a file that the user named, and which is the user's to rotate.
func Open(name string) (*Log, error) {
	name, _ = filepath.Abs(name) // a daemon leaves its working directory
	file, err := os.OpenFile(name, os.O_WRONLY|openFlags, 0o600)
	return &Log{File: file}, err
}

// OpenDefault starts the log of a mount point in dir, or if that cannot be
// written in the temporary directory, or else nowhere.
func OpenDefault(dir, mountPoint string) (*Log, error) {
	if dir != "" && os.MkdirAll(dir, 0o700) == nil {
		_ = Prune(dir, Limit) // a mount matters more
		name := fmt.Sprintf("%.48s-%08x.log", filepath.Base(mountPoint), crc32.ChecksumIEEE([]byte(mountPoint)))
		if file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|openFlags, 0o600); err == nil {
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH) // tells Prune that it is in use
			return &Log{file, true}, nil
		}
	}
	if file, err := os.CreateTemp("", "arrayfs-*.log"); err == nil {
		file.Close()
		file, err = os.OpenFile(file.Name(), os.O_RDWR|openFlags, 0o600)
		return &Log{file, true}, err
	}
	return Open(os.DevNull)
}

// Write appends a line. A full log is cut in place, since it is also the process's stderr.
func (l *Log) Write(line []byte) (int, error) {
	if info, err := l.Stat(); l.bounded && err == nil && info.Size() > maxSize {
		newer := make([]byte, maxSize/2)
		if _, err := l.ReadAt(newer, info.Size()-maxSize/2); err == nil && l.Truncate(0) == nil {
			_, _ = l.File.Write(newer[slices.Index(newer, '\n')+1:]) // the next write reports a full disk
		}
	}
	return l.File.Write(line)
}

// Measure counts the logs in dir.
func Measure(dir string) (cachedir.Usage, error) {
	logs, err := list(dir)
	return cachedir.UsageOf(logs), err
}

// Prune keeps the newest logs in dir that fit in keep bytes, and those of live mounts.
func Prune(dir string, keep int64) error {
	logs, err := list(dir)
	if err == nil {
		_, err = cachedir.Prune(logs, keep, removeUnused)
	}
	return err
}

func removeUnused(name string) error {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return nil
	}
	return os.Remove(name)
}

func list(dir string) ([]cachedir.File, error) {
	return cachedir.List(dir, func(_ fs.FileInfo, log *cachedir.File) bool {
		log.Expired = time.Since(log.Used) > keptFor
		return filepath.Ext(log.Path) == ".log"
	})
}
