package stream

import (
	"context"
	"hash/crc32"
	"sort"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// span returns the seek points around the start of block b. After the last one
// comes a point that is never reached.
func (t *table) span(b int64) (from, next point) {
	i := sort.Search(len(t.points), func(i int) bool { return t.points[i].out > b*blockSize })
	next = point{out: never, bit: never}
	if i > 0 {
		from = t.points[i-1]
	}
	if i < len(t.points) {
		next = t.points[i]
	}
	return from, next
}

// spooled reports whether block b is known, and belongs in the disk cache.
func (s *stream) spooled(b int64) bool {
	from, next := s.span(b)
	known := int64(len(s.sums))
	return b < known && min(next.out, known*blockSize)-from.out > s.store.longSpan
}

// length returns the size of a block that the first pass has been through.
func (s *stream) length(b int64) int {
	if end := s.end.Load(); end != nil {
		return int(min(blockSize, end.content-b*blockSize))
	}
	return blockSize
}

// block returns block b, or nil if the stream ends before it. The caller
// releases it.
//
// A reader never starts a decoder where one is already on its way to the block:
// it takes that one if it is idle, and else waits for it.
func (s *stream) block(ctx context.Context, b int64) (*cache.Entry, error) {
	if entry := s.peek(b); entry != nil {
		return entry, nil
	}
	if entry, ok := s.unspool(ctx, b); ok {
		return entry, nil
	}
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	for {
		if s.end.Load() != nil && b >= int64(len(s.sums)) {
			return nil, nil
		}
		if entry := s.peek(b); entry != nil {
			return entry, nil
		}
		c := s.cursorFor(ctx, b)
		if c.busy {
			c.keepFrom = min(c.keepFrom, b)
			s.moved.Wait()
			continue
		}
		return c.run(ctx, b)
	}
}

func (s *stream) peek(b int64) *cache.Entry {
	return s.store.options.Cache.Peek(cache.Key{Owner: s.owner, Index: b})
}

// publish puts a copy of block b in the cache.
func (s *stream) publish(ctx context.Context, b int64, content []byte) (*cache.Entry, error) {
	return s.store.options.Cache.Bytes(ctx, cache.Key{Owner: s.owner, Index: b}, len(content), func(_ context.Context, dst []byte) error {
		copy(dst, content)
		return nil
	})
}

// dropBehind keeps a first pass that has reached block b from filling the cache
// with what is quick to decode again. Fresh memory costs about as much as
// inflating does (the benchmark "first mount of a tar.gz").
func (s *stream) dropBehind(b int64) {
	b -= (s.store.longSpan + s.store.ahead.Max) / blockSize
	if slow := s.codec == XZ || s.codec == LZMA || s.codec == Bzip2; b >= 0 && !slow && !s.spooled(b) {
		s.store.options.Cache.Forget(cache.Key{Owner: s.owner, Index: b})
	}
}

func (s *stream) diskKey(b int64) string { return diskcache.BlockKey(s.Key(), uint64(s.owner), b) }

// unspool looks for block b in the disk cache.
func (s *stream) unspool(ctx context.Context, b int64) (*cache.Entry, bool) {
	if s.store.options.Disk == nil {
		return nil, false
	}
	s.store.mu.Lock()
	spooled, sums := s.spooled(b), s.sums
	s.store.mu.Unlock()
	if !spooled {
		return nil, false
	}
	scratch := scratches.Get().(*scratch)
	defer scratches.Put(scratch)
	n, ok := s.store.options.Disk.Get(s.diskKey(b), scratch[:])
	if !ok || s.checkSum(scratch[:n], b, sums[b]) != nil {
		return nil, false
	}
	entry, err := s.publish(ctx, b, scratch[:n])
	return entry, err == nil
}

// checkSum holds every later decode to what the first pass saw and verified.
func (s *stream) checkSum(content []byte, b int64, want uint32) error {
	if len(content) != s.length(b) || crc32.Checksum(content, castagnoli) != want {
		return fault.Damagedf("%s: its content at offset %d is not what was indexed; if it was replaced, index and mount it again", s.Name(), b*blockSize)
	}
	return nil
}

// spool keeps a block that is far from any seek point in the disk cache.
func (s *stream) spool(b int64, content []byte) {
	s.store.advise(s)
	if disk, key := s.store.options.Disk, s.diskKey(b); !disk.Has(key) {
		disk.Put(key, content)
	}
}
