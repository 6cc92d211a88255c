// Package blocks is what remote objects and compressed streams have in common:
// their bytes are fetched or decoded on demand, a block at a time.
//
// A Set keeps one source's blocks in memory and on disk, and Readers says what to
// get ahead of its readers and what to drop behind them. Both are safe for concurrent use.
package blocks

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
)

// Size is the length of every block but a source's last.
const Size = 256 << 10

// Extent is how many blocks share a file on disk, if they are saved together.
// An extent begins at a multiple of that, and is shorter only at a source's end.
const Extent = 16

// A Buffer holds a block, and one byte to show that content runs past its size.
type Buffer [Size + 1]byte

var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// NewBuffer returns a buffer with any content. The caller releases it.
func NewBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Release gives the buffer up for reuse.
func (b *Buffer) Release() { buffers.Put(b) }

// A Set is the cached blocks of one source, by number.
type Set struct {
	memory *cache.Cache
	disk   *diskcache.Cache
	owner  cache.Owner
	key    string
}

var processID = sync.OnceValue(rand.Text)

// NewSet returns the blocks that are filed on disk under key. With an empty key
// they serve this process only. disk may be nil.
func NewSet(memory *cache.Cache, disk *diskcache.Cache, key string) Set {
	owner := cache.NewOwner()
	if key == "" {
		key = fmt.Sprint(processID(), "#", owner)
	}
	return Set{memory, disk, owner, key}
}

func (s *Set) inMemory(b int64) cache.Key { return cache.Key{Owner: s.owner, Index: b} }

func (s *Set) onDisk(b int64) string { return fmt.Sprint(s.key, "#", b) }

func (s *Set) extentOnDisk(b int64) string { return fmt.Sprint(s.key, "#extent ", b/Extent) }

func (s *Set) runOnDisk(first int64, n int) string { return fmt.Sprint(s.key, "#", first, "+", n) }

// Peek returns block b if it is in memory, and else nil. The caller releases it.
func (s *Set) Peek(b int64) *cache.Entry { return s.memory.Peek(s.inMemory(b)) }

// InMemory reports whether Peek is likely to find block b.
func (s *Set) InMemory(b int64) bool { return s.memory.Has(s.inMemory(b)) }

// Has reports whether Peek or Load is likely to find block b.
func (s *Set) Has(b int64) bool { return s.InMemory(b) || s.saved(b) }

func (s *Set) saved(b int64) bool {
	return s.disk != nil && (s.disk.Has(s.extentOnDisk(b)) || s.disk.Has(s.onDisk(b)))
}

// Draft returns memory in which to receive block b.
func (s *Set) Draft(b int64, length int) (*cache.Draft, error) {
	return s.memory.Draft(s.inMemory(b), length)
}

// Keep puts a copy of block b in memory. The caller releases it.
func (s *Set) Keep(ctx context.Context, b int64, data []byte) (*cache.Entry, error) {
	// A copy is quick, and what cost a request or a decode is worth keeping for the next reader.
	return s.memory.Bytes(context.WithoutCancel(ctx), s.inMemory(b), len(data), func(_ context.Context, dst []byte) error {
		copy(dst, data)
		return nil
	})
}

// Forget drops block b from memory.
func (s *Set) Forget(b int64) { s.memory.Forget(s.inMemory(b)) }

// Retire drops block b from memory soon, unless it is read again.
func (s *Set) Retire(b int64) { s.memory.Retire(s.inMemory(b)) }

// Save puts a copy of block b on disk.
func (s *Set) Save(b int64, data []byte) {
	if s.disk != nil && !s.saved(b) {
		s.disk.Put(s.onDisk(b), data)
	}
}

// minExtents is how many extents a disk cache must hold to get any, as it drops whole files.
const minExtents = 16

// SaveAll saves consecutive blocks that are in memory. atEnd says that they are the source's last.
func (s *Set) SaveAll(first int64, entries []*cache.Entry, atEnd bool) {
	blocks := bytesOf(entries)
	whole := first%Extent == 0 && (len(blocks) == Extent || atEnd && len(blocks) < Extent)
	if whole && s.disk.Limit() >= minExtents*Extent*Size {
		s.disk.PutRun(s.extentOnDisk(first), blocks)
		return
	}
	for i := range blocks {
		if b := first + int64(i); !s.saved(b) {
			s.disk.PutRun(s.onDisk(b), blocks[i:i+1])
		}
	}
}

// SaveRun saves consecutive blocks of any one size as a file, which only LoadRun finds.
func (s *Set) SaveRun(first int64, entries []*cache.Entry) {
	s.disk.PutRun(s.runOnDisk(first, len(entries)), bytesOf(entries))
}

func bytesOf(entries []*cache.Entry) [][]byte {
	blocks := make([][]byte, len(entries))
	for i, entry := range entries {
		blocks[i] = entry.Bytes()
	}
	return blocks
}

// HasRun reports whether LoadRun is likely to find blocks first to last.
func (s *Set) HasRun(first, last int64) bool {
	return s.disk.Has(s.runOnDisk(first, int(last+1-first)))
}

// LoadRun brings what SaveRun saved into memory, and reports whether all was there.
// The run has length bytes, in blocks of size. use gets each, and releases it.
func (s *Set) LoadRun(ctx context.Context, first int64, size, length int, use func(b int64, entry *cache.Entry)) bool {
	n := (length + size - 1) / size
	run := s.disk.Open(s.runOnDisk(first, n), size)
	if run == nil {
		return false
	}
	defer run.Close()
	for i := range n {
		entry := s.read(ctx, run, i, first+int64(i), min(size, length-i*size), nil)
		if entry == nil {
			return false
		}
		use(first+int64(i), entry)
	}
	return true
}

// Load brings block b from the disk into memory, if it has the given length and
// check, which may be nil, accepts it. Else it returns nil. The caller releases it.
func (s *Set) Load(ctx context.Context, b int64, length int, check func(data []byte) bool) *cache.Entry {
	if s.disk == nil {
		return nil
	}
	run, i := s.disk.Open(s.extentOnDisk(b), Size), int(b%Extent)
	if run == nil {
		if run, i = s.disk.Open(s.onDisk(b), Size), 0; run == nil {
			return nil
		}
	}
	defer run.Close()
	return s.read(ctx, run, i, b, length, check)
}

// errMiss is a cancellation, so that a reader who shares the load gets the block another way.
var errMiss = fmt.Errorf("not in the disk cache: %w", context.Canceled)

// read makes block b of what a run has at place i.
func (s *Set) read(ctx context.Context, run *diskcache.Run, i int, b int64, length int, check func(data []byte) bool) *cache.Entry {
	entry, _ := s.memory.Bytes(context.WithoutCancel(ctx), s.inMemory(b), length, func(_ context.Context, dst []byte) error {
		if !run.Read(i, dst) || check != nil && !check(dst) {
			return errMiss
		}
		return nil
	})
	return entry
}
