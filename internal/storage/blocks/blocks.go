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

// Peek returns block b if it is in memory, and else nil. The caller releases it.
func (s *Set) Peek(b int64) *cache.Entry { return s.memory.Peek(s.inMemory(b)) }

// InMemory reports whether Peek is likely to find block b.
func (s *Set) InMemory(b int64) bool { return s.memory.Has(s.inMemory(b)) }

// Has reports whether Peek or Load is likely to find block b.
func (s *Set) Has(b int64) bool { return s.InMemory(b) || s.disk != nil && s.disk.Has(s.onDisk(b)) }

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

// Save puts a copy of block b on disk.
func (s *Set) Save(b int64, data []byte) {
	if s.disk != nil && !s.disk.Has(s.onDisk(b)) {
		s.disk.Put(s.onDisk(b), data)
	}
}

// Read fills dst with what was saved as block b, and reports whether it could.
func (s *Set) Read(b int64, dst []byte) bool {
	n, ok := s.disk.Get(s.onDisk(b), dst)
	return ok && n == len(dst)
}

// Load brings block b from the disk into memory, if it has the given length and
// check, which may be nil, accepts it. Else it returns nil. The caller releases it.
func (s *Set) Load(ctx context.Context, b int64, length int, check func(data []byte) bool) *cache.Entry {
	if s.disk == nil {
		return nil
	}
	buffer := NewBuffer()
	defer buffer.Release()
	data := buffer[:length]
	if !s.Read(b, data) || check != nil && !check(data) {
		return nil
	}
	entry, _ := s.Keep(ctx, b, data)
	return entry
}
