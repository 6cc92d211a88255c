// Package diskcache keeps blocks that are costly to get again in a directory
// of bounded size, which any number of goroutines and processes may share.
//
// It is only ever a shortcut: a block that is absent, torn or corrupt is a
// miss, and one that cannot be written is dropped. Start at New.
package diskcache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
)

// DefaultLimit is the size of a cache that the user did not bound.
const DefaultLimit = 10 << 30

// The directory holds a ledger and a file for each block:
//
//	ledger       at least the space that the blocks take, then its complement,
//	             each a little-endian uint64
//	ab/cdef...   named by the SHA-256 of its key; the block's bytes, then the
//	             CRC-32C of that digest and those bytes, little-endian
//
// A file's mtime says when it was last used.
const (
	sumSize = 4
	// touchAfter spares a block in steady use a write of its inode per read.
	touchAfter = time.Minute
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Cache is one process's handle on a directory. A nil Cache keeps nothing.
type Cache struct {
	dir     string
	limit   int64
	log     logrus.FieldLogger
	prepare func() error
	warned  sync.Once
	// turn spares goroutines a thread and a descriptor each while they wait for the ledger.
	turn sync.Mutex
}

// New returns the cache of at most limit bytes in dir, or nil if limit is 0.
// The disk is not touched until a block is asked for.
func New(dir string, limit int64, log logrus.FieldLogger) *Cache {
	if limit <= 0 {
		return nil
	}
	return &Cache{dir: dir, limit: limit, log: log, prepare: sync.OnceValue(func() error { return makePrivate(dir) })}
}

// Limit returns the most that the cache holds, in bytes.
func (c *Cache) Limit() int64 {
	if c == nil {
		return 0
	}
	return c.limit
}

// makePrivate creates dir, and refuses one in which another user could read or
// plant blocks.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("it belongs to user %d", stat.Uid)
	}
	if info.Mode().Perm()&0o077 != 0 {
		return os.Chmod(dir, 0o700)
	}
	return nil
}

// locate returns the path of key's file and the start of its checksum.
func (c *Cache) locate(key string) (path string, seed uint32) {
	digest := sha256.Sum256([]byte(key))
	name := hex.EncodeToString(digest[:])
	return filepath.Join(c.dir, name[:2], name[2:]), crc32.Checksum(digest[:], castagnoli)
}

// Has reports whether Get is likely to find key.
func (c *Cache) Has(key string) bool {
	if c == nil {
		return false
	}
	path, _ := c.locate(key)
	_, err := os.Lstat(path)
	return err == nil
}

// Get reads the block under key into the start of dst and returns its length.
// After a miss dst holds anything.
func (c *Cache) Get(key string, dst []byte) (n int, ok bool) {
	if c == nil || c.prepare() != nil {
		return 0, false
	}
	path, seed := c.locate(key)
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, false
	}
	size := info.Size() - sumSize
	if size < 0 || size > int64(len(dst)) || !readChecked(file, dst[:size], seed) {
		_ = os.Remove(path)
		return 0, false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > touchAfter {
		_ = os.Chtimes(path, now, now)
	}
	return int(size), true
}

func readChecked(file io.Reader, dst []byte, seed uint32) bool {
	var sum [sumSize]byte
	if _, err := io.ReadFull(file, dst); err != nil {
		return false
	}
	_, err := io.ReadFull(file, sum[:])
	return err == nil && binary.LittleEndian.Uint32(sum[:]) == crc32.Update(seed, castagnoli, dst)
}

// Put keeps a copy of data under key, in place of the least recently used
// blocks if need be. The first failure is logged.
func (c *Cache) Put(key string, data []byte) {
	if c == nil || footprint(int64(len(data))+sumSize) > c.limit {
		return
	}
	if err := c.write(key, data); err != nil && !errors.Is(err, os.ErrNotExist) && c.log != nil {
		c.warned.Do(func() {
			c.log.Warnf("cannot write to the disk cache %s: %v; reads stay exact but may be slow: free some space, or choose another cache directory", c.dir, err)
		})
	}
}

func (c *Cache) write(key string, data []byte) error {
	if err := c.prepare(); err != nil {
		return err
	}
	path, seed := c.locate(key)
	file, err := c.reserve(filepath.Dir(path), int64(len(data))+sumSize)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = binary.Write(file, binary.LittleEndian, crc32.Update(seed, castagnoli, data))
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
