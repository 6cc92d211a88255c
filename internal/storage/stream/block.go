package stream

import (
	"context"
	"hash/crc32"
	"sort"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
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
	return b < known && min(next.out, known*blockSize)-from.out > s.pool.longSpan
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
	if entry := s.blocks.Peek(b); entry != nil {
		return entry, nil
	}
	if entry := s.unspool(ctx, b); entry != nil {
		return entry, nil
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	for {
		if s.end.Load() != nil && b >= int64(len(s.sums)) {
			return nil, nil
		}
		if entry := s.blocks.Peek(b); entry != nil {
			return entry, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		c := s.cursorFor(b)
		if c.busy {
			c.keepFrom = min(c.keepFrom, b)
			s.awaitMove(ctx)
			continue
		}
		return c.run(ctx, b)
	}
}

// awaitMove waits until a cursor has finished a block, or ctx ends. It needs the lock.
func (s *stream) awaitMove(ctx context.Context) {
	stop := context.AfterFunc(ctx, func() {
		s.pool.mu.Lock()
		defer s.pool.mu.Unlock()
		s.moved.Broadcast()
	})
	defer stop()
	s.moved.Wait()
}

// dropBehind keeps a first pass that has reached block b from filling the cache
// with what is quick to decode again. Fresh memory costs about as much as
// inflating does (the benchmark "first mount of a tar.gz").
func (s *stream) dropBehind(b int64) {
	b -= (s.pool.longSpan + s.pool.ahead.Max) / blockSize
	if slow := s.codec == XZ || s.codec == LZMA || s.codec == Bzip2 || s.coder != nil; b >= 0 && !slow && !s.spooled(b) {
		s.blocks.Forget(b)
	}
}

// unspool looks for block b in the disk cache.
func (s *stream) unspool(ctx context.Context, b int64) *cache.Entry {
	s.pool.mu.Lock()
	spooled, sums := s.spooled(b), s.sums
	s.pool.mu.Unlock()
	if !spooled {
		return nil
	}
	return s.blocks.Load(ctx, b, s.length(b), func(content []byte) bool { return s.checkSum(content, b, sums[b]) == nil })
}

// checkSum holds every later decode to what the first pass saw and verified.
func (s *stream) checkSum(content []byte, b int64, want uint32) error {
	if len(content) != s.length(b) || crc32.Checksum(content, castagnoli) != want {
		return fault.Damagedf("%s: its content at offset %d is not what was indexed; if it was replaced, index and mount it again", s.Name(), b*blockSize)
	}
	return nil
}
