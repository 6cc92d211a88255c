package stream

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A stream is the content of a compressed source, served in blocks from the cache.
type stream struct {
	store    *Store
	src      source.Source
	codec    Codec
	declared int64 // the size, or -1
	owner    cache.Owner

	loaded sync.Once
	// unfinished is why Size had to end the first pass early.
	unfinished source.LastFailure
	end        atomic.Pointer[ending] // nil until the first pass is over
	readers    readahead.Tracker
	// saving holds back news of the end until the index is saved, since a worker
	// may be saving it and the reader may be about to exit.
	saving sync.WaitGroup

	// Under store.mu:
	table
	cursors []*cursor
	moved   sync.Cond // a cursor has finished a block
	queue   []blockRange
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

func (s *stream) Size() int64 {
	if s.declared >= 0 {
		return s.declared
	}
	if s.end.Load() == nil {
		s.finishPass(context.TODO())
	}
	s.saving.Wait()
	end := s.end.Load()
	if end.err != nil {
		return end.content + 1
	}
	return end.content
}

// finishPass decodes to the end. A size can neither fail nor change, so an
// error that a read might have outlived ends the stream for good. Its traits say
// so, and whoever is opening or indexing it then discards it and its size.
func (s *stream) finishPass(ctx context.Context) {
	s.loaded.Do(func() { s.load(ctx) })
	for s.end.Load() == nil {
		s.store.mu.Lock()
		next := int64(len(s.sums))
		s.store.mu.Unlock()
		entry, err := s.block(ctx, next)
		if entry != nil {
			entry.Release()
		}
		if err != nil {
			s.store.mu.Lock()
			content := int64(len(s.sums)) * blockSize
			s.end.CompareAndSwap(nil, &ending{content, content, s.unfinished.Note(err)})
			s.store.mu.Unlock()
		}
	}
}

func (s *stream) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, source.Damagedf(s, off, "an offset is negative")
	}
	want := int64(len(p))
	if s.declared >= 0 {
		want = min(want, s.declared-off)
	}
	n := 0
	err := s.each(ctx, off, want, func(b []byte, pin source.Pin) {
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
	return s.each(ctx, off, n, loan.Add)
}

// each hands over the pieces of a range, and a pin for each.
func (s *stream) each(ctx context.Context, off, n int64, use func(b []byte, pin source.Pin)) error {
	if n <= 0 {
		return nil
	}
	s.loaded.Do(func() { s.load(ctx) })
	if ahead := s.readers.Observe(s.store.ahead, off, n, 0).Ahead; ahead.Len() > 0 {
		s.Prefetch(ahead.From, ahead.Len())
	}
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

// A blockRange is blocks that one decoder reads ahead.
type blockRange struct{ from, to int64 }

// maxQueue bounds the ranges that wait for a worker. The oldest are dropped.
const maxQueue = 256

// Prefetch decodes a range on idle workers, one for each seek point in it.
func (s *stream) Prefetch(off, n int64) {
	if n = min(n, s.store.ahead.Max); off < 0 || n <= 0 || off > never-n-blockSize {
		return
	}
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	known := s.end.Load() != nil
	if !known && off/blockSize > int64(len(s.sums))+s.store.ahead.Max/blockSize {
		return
	}
	for b, last := off/blockSize, (off+n-1)/blockSize; b <= last; {
		_, next := s.span(b)
		to := min(last, (next.out-1)/blockSize) + 1
		s.queue = append(s.queue[max(0, len(s.queue)-maxQueue):], blockRange{b, to})
		b = to
		select {
		case s.store.workers <- struct{}{}:
			go s.work(context.TODO())
		default:
		}
	}
}

// work empties the queue. Errors are left for the reader that needs the block.
func (s *stream) work(ctx context.Context) {
	defer func() { <-s.store.workers }()
	s.loaded.Do(func() { s.load(ctx) })
	for {
		s.store.mu.Lock()
		if len(s.queue) == 0 {
			s.store.mu.Unlock()
			return
		}
		r := s.queue[0]
		s.queue = s.queue[1:]
		s.store.mu.Unlock()
		for b := r.from; b < r.to; b++ {
			entry, _ := s.block(ctx, b)
			if entry == nil {
				break
			}
			entry.Release()
		}
	}
}
