package main

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/internal/cachedir"
	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	logFlags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	// logsKeptFor is how long a default log outlives its last line.
	logsKeptFor = 30 * 24 * time.Hour
)

// openLog opens the log that the user named, or else a fresh default one. A
// cache directory that cannot be written does not stop a mount.
func openLog(name, mountPoint string) (*os.File, error) {
	if name != "" {
		name, _ = filepath.Abs(name)
		file, err := os.OpenFile(name, logFlags, 0o600)
		if err != nil {
			return nil, fault.Usagef("--log-file: %s", err.Error())
		}
		return file, nil
	}
	if dir := cachedir.Logs(); dir != "" && os.MkdirAll(dir, 0o700) == nil {
		dropOldLogs(dir)
		name = fmt.Sprintf("%.64s-%08x.log", filepath.Base(mountPoint), crc32.ChecksumIEEE([]byte(mountPoint)))
		if file, err := os.OpenFile(filepath.Join(dir, name), logFlags|os.O_TRUNC, 0o600); err == nil {
			return file, nil
		}
	}
	if file, err := os.CreateTemp("", "arrayfs-*.log"); err == nil {
		return file, nil
	}
	return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
}

func dropOldLogs(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > logsKeptFor {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// A fileHook copies a logger's lines to a file, with their time.
type fileHook struct{ file *os.File }

func (fileHook) Levels() []logrus.Level { return logrus.AllLevels }

func (h fileHook) Fire(entry *logrus.Entry) error {
	line, _ := lineFormat{withTime: true}.Format(entry)
	_, _ = h.file.Write(line) // on a full disk, `arrayfs status` still has the errors
	return nil
}
