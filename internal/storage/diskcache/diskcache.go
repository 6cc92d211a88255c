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
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
)

// DefaultLimit is the size of a cache that the user did not bound.
const DefaultLimit = 10 << 30

// The directory holds a ledger and a file for each block or run of blocks:
//
//	ledger       at least the space that the files take, then its complement,
//	             each a little-endian uint64
//	ab/cdef...   named by the SHA-256 of its key; the blocks' bytes, then for
//	             each a little-endian CRC-32C, which starts from that of the
//	             digest plus the block's number in the file
//
// A file's mtime says when it was last used.
const (
	sumSize = 4
	// maxDirect is how many writes may wait for the disk itself.
	maxDirect = 8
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
	// direct counts the writes that go past the kernel's cache, or would like to.
	direct atomic.Int32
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
	run := c.Open(key, len(dst))
	if run == nil {
		return 0, false
	}
	defer run.Close()
	n = int(min(run.size, int64(len(dst))))
	return n, run.Read(0, dst[:n])
}

// A Run is an open file of blocks.
type Run struct {
	file      *os.File
	seed      uint32
	blockSize int64
	size      int64 // of all the blocks
}

// Open returns the run under key, or nil. All its blocks but the last have blockSize bytes.
func (c *Cache) Open(key string, blockSize int) *Run {
	if c == nil || c.prepare() != nil {
		return nil
	}
	path, seed := c.locate(key)
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil
	}
	if now := time.Now(); now.Sub(info.ModTime()) > touchAfter {
		_ = os.Chtimes(path, now, now)
	}
	each := int64(blockSize) + sumSize
	sums := (info.Size() + each - 1) / each * sumSize
	return &Run{file, seed, int64(blockSize), max(info.Size()-sums, 0)}
}

// Read fills dst with block i, and reports whether that is whole and of that
// length. If it is not, dst holds anything and the run is deleted.
func (r *Run) Read(i int, dst []byte) bool {
	var sum [sumSize]byte
	_, err := r.file.ReadAt(dst, int64(i)*r.blockSize)
	if err == nil {
		_, err = r.file.ReadAt(sum[:], r.size+int64(i)*sumSize)
	}
	if err != nil || binary.LittleEndian.Uint32(sum[:]) != checksum(r.seed, i, dst) {
		_ = os.Remove(r.file.Name())
		return false
	}
	return true
}

// Close ends the reading.
func (r *Run) Close() { r.file.Close() }

func checksum(seed uint32, i int, block []byte) uint32 {
	return crc32.Update(seed+uint32(i), castagnoli, block)
}

// Put keeps a copy of data under key, in place of the least recently used
// blocks if need be. The first failure is logged.
func (c *Cache) Put(key string, data []byte) { c.put(key, [][]byte{data}, false) }

// PutRun is Put for blocks that the caller also has in memory. Those that begin
// at a page go straight to the disk: the kernel's cache would cost fresh pages
// and a copy, several times what it costs to receive them. It still takes what
// comes while the disk is behind.
func (c *Cache) PutRun(key string, blocks [][]byte) { c.put(key, blocks, true) }

func (c *Cache) put(key string, blocks [][]byte, direct bool) {
	var size int64
	for _, block := range blocks {
		size += int64(len(block)) + sumSize
	}
	if c == nil || footprint(size) > c.limit {
		return
	}
	if err := c.write(key, blocks, size, direct); err != nil && !errors.Is(err, os.ErrNotExist) && c.log != nil {
		c.warned.Do(func() {
			c.log.Warnf("cannot write to the disk cache %s: %v; reads stay exact but may be slow: free some space, or choose another cache directory", c.dir, err)
		})
	}
}

func (c *Cache) write(key string, blocks [][]byte, size int64, direct bool) error {
	if err := c.prepare(); err != nil {
		return err
	}
	path, seed := c.locate(key)
	file, err := c.reserve(filepath.Dir(path), size)
	if err != nil {
		return err
	}
	var sums []byte
	for i, block := range blocks {
		sums = binary.LittleEndian.AppendUint32(sums, checksum(seed, i, block))
	}
	var written int
	if direct {
		if c.direct.Add(1) <= maxDirect {
			written = writeDirect(file, blocks)
		}
		c.direct.Add(-1)
	}
	for _, part := range append(slices.Clip(blocks), sums) {
		skip := min(written, len(part))
		if written -= skip; err == nil && skip < len(part) {
			_, err = file.Write(part[skip:])
		}
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
