package diskcache

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
)

const (
	pageSize = 4096
	// slack is the share of a full cache that is freed at once, so that the
	// directory is not scanned for every block.
	slack = 10
	// draftPrefix begins the name of a block that is still being written.
	draftPrefix = "draft-"
)

// footprint is the space that a file of the given size takes.
func footprint(size int64) int64 { return (size + pageSize - 1) / pageSize * pageSize }

// A ledger is the count of used space, locked against everyone else. The count
// is raised before a block is written and lowered only by a scan, so a crash
// can only leave it too high.
type ledger struct{ *os.File }

func lockLedger(dir string) (ledger, error) {
	file, err := os.OpenFile(filepath.Join(dir, "ledger"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return ledger{}, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		file.Close()
	}
	return ledger{file}, err
}

// used returns the count, or false if the ledger is new or corrupt.
func (l ledger) used() (int64, bool) {
	var b [16]byte
	_, err := l.ReadAt(b[:], 0)
	used := binary.LittleEndian.Uint64(b[:])
	return int64(used), err == nil && ^used == binary.LittleEndian.Uint64(b[8:])
}

func (l ledger) set(used int64) error {
	b := binary.LittleEndian.AppendUint64(nil, uint64(used))
	_, err := l.WriteAt(binary.LittleEndian.AppendUint64(b, ^uint64(used)), 0)
	return err
}

// reserve makes room for a file of the given size and creates it in folder.
// It has that size before the lock is given up, so that any scan counts it.
func (c *Cache) reserve(folder string, size int64) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	l, err := lockLedger(c.dir)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	room := c.limit - footprint(size)
	used, ok := l.used()
	if !ok || used > room {
		left, err := evict(c.dir, min(room, c.limit-c.limit/slack))
		if err != nil {
			return nil, err
		}
		used = left.Bytes
	}
	if err := l.set(used + footprint(size)); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(folder, draftPrefix)
	if err != nil {
		return nil, err
	}
	if err := file.Truncate(size); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// Measure returns what the cache in dir holds.
func Measure(dir string) (cachedir.Usage, error) {
	blocks, err := scan(dir)
	return cachedir.UsageOf(blocks), err
}

// Prune drops the least recently used blocks in dir until at most keep bytes
// are left, and returns what is left. Running mounts are not disturbed.
func Prune(dir string, keep int64) (cachedir.Usage, error) {
	l, err := lockLedger(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return cachedir.Usage{}, nil
	} else if err != nil {
		return cachedir.Usage{}, err
	}
	defer l.Close()
	left, err := evict(dir, keep)
	if err != nil {
		return left, err
	}
	return left, l.set(left.Bytes)
}

func evict(dir string, keep int64) (left cachedir.Usage, err error) {
	blocks, err := scan(dir)
	if err != nil {
		return left, err
	}
	held := cachedir.UsageOf(blocks)
	removed, err := cachedir.Prune(blocks, keep, os.Remove)
	return cachedir.Usage{Files: held.Files - removed.Files, Bytes: held.Bytes - removed.Bytes}, err
}

// scan lists the blocks in dir. It passes over what the cache did not write,
// which therefore is never removed.
func scan(dir string) (blocks []cachedir.File, err error) {
	folders, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, folder := range folders {
		if !folder.IsDir() || !isHex(folder.Name(), 2) {
			continue
		}
		files, err := cachedir.List(filepath.Join(dir, folder.Name()), func(info fs.FileInfo, file *cachedir.File) bool {
			file.Size = footprint(file.Size)
			return isHex(info.Name(), 62) || strings.HasPrefix(info.Name(), draftPrefix)
		})
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, files...)
	}
	return blocks, err
}

func isHex(name string, length int) bool {
	return len(name) == length && strings.Trim(name, "0123456789abcdef") == ""
}
