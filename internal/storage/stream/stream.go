package stream

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/blocks"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A stream is the content of a compressed source, served in blocks from the cache.
type stream struct {
	pool     *Pool
	src      source.Source
	codec    Codec
	coder    *Coder // nil unless the codec needs one
	declared int64  // the size, or -1
	blocks   blocks.Set

	loaded lazy.Value[struct{}]
	// unfinished is why Size had to end the first pass early.
	unfinished source.LastFailure
	end        atomic.Pointer[ending] // nil until the first pass is over
	readers    blocks.Readers
	// saving holds back news of the end until the index is saved, since a worker
	// may be saving it and the reader may be about to exit.
	saving sync.WaitGroup

	// Under pool.mu:
	table
	cursors []*cursor
	moved   sync.Cond // a cursor has finished a block
	metered int64
}

// A table is what the first pass has found so far.
type table struct {
	points []point  // in order; the start of the stream is implied
	sums   []uint32 // the CRC-32C of each block
}

// An ending says how the first pass ended.
type ending struct {
	content int64 // how much was decoded
	whole   int64 // how much of that is served
	err     error // what a read past whole gives, or nil for io.EOF
}

func (s *stream) Name() string { return s.src.Name() }

func (s *stream) Key() string {
	if key := source.KeyOf(s.src); key != "" {
		return key + "|" + s.codec.String()
	}
	return ""
}

func (s *stream) Traits() source.Traits {
	t := source.TraitsOf(s.src)
	t.Decoded = s.codec.String() + " stream"
	end := s.end.Load()
	t.Failure = cmp.Or(s.unfinished.Load(), t.Failure)
	t.Sequential = s.declared < 0 && end == nil
	t.Retracted = t.Retracted || end != nil && end.whole < end.content
	return t
}

// Size should follow Measure. Else it makes the pass itself, and as a size can
// neither fail nor change, a failure then ends the stream for good. Its traits say
// so, and whoever is opening or indexing it discards it and its size.
func (s *stream) Size() int64 {
	if s.declared >= 0 {
		return s.declared
	}
	if s.end.Load() == nil {
		if err := s.pool.options.Do(s.finishPass); err != nil {
			s.pool.mu.Lock()
			content := int64(len(s.sums)) * blockSize
			s.end.CompareAndSwap(nil, &ending{content, content, s.unfinished.Note(err)})
			s.pool.mu.Unlock()
		}
	}
	s.saving.Wait()
	end := s.end.Load()
	if end.err != nil {
		return end.content + 1
	}
	return end.content
}

// Measure implements source.Measurer.
func (s *stream) Measure(ctx context.Context) error {
	if s.declared >= 0 {
		return nil
	}
	if err := s.finishPass(ctx); err != nil {
		return err
	}
	s.saving.Wait()
	return s.end.Load().err
}

// finishPass decodes to the end, which may be damage.
func (s *stream) finishPass(ctx context.Context) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	for s.end.Load() == nil {
		s.pool.mu.Lock()
		next := int64(len(s.sums))
		s.pool.mu.Unlock()
		if entry, err := s.block(ctx, next); err != nil {
			return err
		} else if entry != nil {
			entry.Release()
		}
	}
	return nil
}

// open looks for a saved index, once.
func (s *stream) open(ctx context.Context) error {
	_, err := s.loaded.Get(ctx, func(ctx context.Context) (struct{}, error) {
		s.load(ctx)
		return struct{}{}, ctx.Err()
	})
	return err
}

func (s *stream) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return bounded{s, 0}.ReadAt(ctx, p, off)
}

// Until implements source.Bounder.
func (s *stream) Until(end int64) source.Source { return bounded{s, end} }

// bounded is a stream as a reader sees it whose unit ends at unitEnd.
type bounded struct {
	*stream
	unitEnd int64
}

func (s bounded) Until(end int64) source.Source {
	return bounded{s.stream, blocks.Nearer(s.unitEnd, end)}
}

func (s bounded) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return s.each(ctx, off, n, s.unitEnd, loan.Add)
}

func (s bounded) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, source.Damagedf(s, off, "an offset is negative")
	}
	want := int64(len(p))
	if s.declared >= 0 {
		want = min(want, s.declared-off)
	}
	n := 0
	err := s.each(ctx, off, want, s.unitEnd, func(b []byte, pin source.Pin) {
		n += copy(p[n:], b)
		pin.Release()
	})
	if end := s.end.Load(); end != nil && end.err != nil {
		// This very read may have found that what it copied cannot be trusted.
		n = int(max(0, min(int64(n), end.whole-off)))
	}
	if err == nil && n < len(p) {
		err = s.failure()
	}
	return n, err
}

// failure returns the error for a read that stopped short.
func (s *stream) failure() error {
	if end := s.end.Load(); end != nil {
		if s.saving.Wait(); end.err != nil {
			return end.err
		}
	}
	return io.EOF
}

func (s *stream) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return s.each(ctx, off, n, 0, loan.Add)
}

// each hands over the pieces of a range, and a pin for each.
func (s *stream) each(ctx context.Context, off, n, unitEnd int64, use func(b []byte, pin source.Pin)) error {
	if n <= 0 {
		return nil
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	ahead := s.readers.Begin(&s.blocks, s.pool.ahead, off, n, unitEnd)
	defer s.readers.End()
	s.Prefetch(ahead.From, ahead.Len())
	for n > 0 {
		if end := s.end.Load(); end != nil && off >= end.whole {
			return s.failure()
		}
		entry, err := s.block(ctx, off/blockSize)
		if err != nil {
			return err
		}
		if entry == nil {
			return s.failure()
		}
		b := entry.Bytes()
		size := int64(len(b))
		if end := s.end.Load(); end != nil {
			size = min(size, end.whole-off/blockSize*blockSize)
		}
		take := min(n, size-off%blockSize)
		if take <= 0 {
			entry.Release()
			return s.failure()
		}
		use(b[off%blockSize:][:take], entry)
		off, n = off+take, n-take
	}
	return nil
}

// Prefetch decodes a range on idle workers, one for each seek point in it.
func (s *stream) Prefetch(off, n int64) {
	if n = min(n, s.pool.ahead.Max); off < 0 || n <= 0 || off > never-n-blockSize {
		return
	}
	s.readers.Touch()
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	known := s.end.Load() != nil
	if !known && off/blockSize > int64(len(s.sums))+s.pool.ahead.Max/blockSize {
		return
	}
	for b, last := off/blockSize, (off+n-1)/blockSize; b <= last; {
		_, next := s.span(b)
		to := min(last, (next.out-1)/blockSize) + 1
		from := b
		s.pool.options.Workers.Offer(workers.CPU, func(ctx context.Context) { s.decodeAhead(ctx, from, to) })
		b = to
	}
}

// decodeAhead leaves errors for the reader that needs the block.
func (s *stream) decodeAhead(ctx context.Context, from, to int64) {
	if s.open(ctx) != nil {
		return
	}
	for b := from; b < to && !s.readers.Gone(); b++ {
		entry, _ := s.block(ctx, b)
		if entry == nil {
			return
		}
		entry.Release()
	}
}
