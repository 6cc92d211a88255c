package stream

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/blocks"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxFetch bounds the stored bytes that a new decoder asks a remote source for at once.
const maxFetch = 4 << 20

// A storedReader reads a stream's stored bytes in order, for whoever runs its cursor.
type storedReader struct {
	ctx context.Context // nil between runs
	src source.Source
	off int64
}

func (r *storedReader) Read(p []byte) (int, error) {
	n, err := r.src.ReadAt(r.ctx, p, r.off)
	r.off += int64(n)
	return n, err
}

// A cursor is a decoder that stops between blocks. Its decoder and buffer belong
// to the goroutine that made it busy; the rest is under the pool's lock.
type cursor struct {
	stream  *stream
	d       *decoder
	stored  storedReader
	scratch *blocks.Buffer
	last    []byte // block next-1, if this cursor decoded it

	next     int64 // the block that it decodes next
	keepFrom int64 // the first block on its way that is worth caching
	busy     bool
	parked   *parking
}

// cursorFor returns the cursor that is nearest before block b, or a new one if
// a seek point is nearer.
func (s *stream) cursorFor(b int64) *cursor {
	// The first pass may have noted a point beyond the blocks it has finished.
	from, _ := s.span(min(b, int64(len(s.sums))))
	first := (from.out + blockSize - 1) / blockSize
	var best *cursor
	for _, c := range s.cursors {
		holds := !c.busy && c.next == b+1 && c.last != nil
		near := c.next >= first || c.busy && c.next == first-1 // It is passing the seek point.
		if (holds || c.next <= b && near) && (best == nil || c.next > best.next) {
			best = c
		}
	}
	if best == nil {
		best = &cursor{stream: s, stored: storedReader{src: s.src, off: from.bit / 8}, scratch: blocks.NewBuffer(), next: first}
		best.d = newDecoder(s.codec, &best.stored, from, s.declared)
		if s.coder != nil {
			best.d.framing = &coderFraming{coder: s.coder, stored: &best.stored}
		}
		best.d.spawn = func(work func()) { s.pool.options.Workers.Go(func(context.Context) { work() }) }
		s.cursors = append(s.cursors, best)
	}
	return best
}

func (c *cursor) drop() {
	s := c.stream
	s.cursors = slices.DeleteFunc(s.cursors, func(other *cursor) bool { return other == c })
	s.pool.garbage.Add(c.d.memory)
	c.d.close()
	c.scratch.Release()
}

// run decodes up to block b and returns it, or nil if the stream ends first.
// It is called with the pool's lock, which it gives up while it works.
func (c *cursor) run(ctx context.Context, b int64) (entry *cache.Entry, err error) {
	s := c.stream
	if c.parked != nil {
		s.pool.unpark(c)
	}
	c.busy, c.keepFrom = true, b-min(s.pool.longSpan, s.pool.options.Cache.Budget()/8)/blockSize
	s.pool.mu.Unlock()
	err = fault.Guard(func() error {
		release, err := c.charge(ctx)
		if err != nil {
			return err
		}
		defer release()
		entry, err = c.advance(ctx, b)
		return err
	})
	s.pool.mu.Lock()
	c.busy = false
	// A decoder cannot go on after its input has failed, but can after its reader has left.
	interrupted := c.d.raw.err != nil && !errors.Is(c.d.raw.err, fault.ErrDamaged)
	failed := err != nil && (c.d.err != nil || !errors.Is(err, ctx.Err()))
	if interrupted || failed || s.end.Load() != nil && c.next >= int64(len(s.sums)) {
		c.drop()
	} else {
		s.pool.park(c)
	}
	s.moved.Broadcast()
	return entry, err
}

func (c *cursor) advance(ctx context.Context, b int64) (*cache.Entry, error) {
	if err := c.align(); err != nil {
		return nil, err
	}
	for c.next <= b {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if more, err := c.decode(ctx); err != nil || !more {
			return nil, err
		}
		if entry, err := c.step(ctx); err != nil || c.next > b {
			return entry, err
		} else if entry != nil {
			entry.Release()
		}
	}
	return c.stream.blocks.Keep(ctx, b, c.last)
}

// step moves on from a decoded block. It returns that, unless it is not worth caching.
func (c *cursor) step(ctx context.Context) (entry *cache.Entry, err error) {
	s := c.stream
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if c.next >= c.keepFrom {
		s.pool.mu.Unlock()
		entry, err = s.blocks.Keep(ctx, c.next, c.last)
		s.pool.mu.Lock()
	}
	c.next++
	s.moved.Broadcast()
	return entry, err
}

// align takes a new decoder from its seek point to the start of a block.
func (c *cursor) align() error {
	if c.last != nil {
		return nil
	}
	s := c.stream
	s.pool.mu.Lock()
	_, next := s.span(c.next)
	s.pool.mu.Unlock()
	if next.bit != never && source.TraitsOf(s.src).Remote {
		source.Prefetch(s.src, c.d.offset(), min(next.bit/8-c.d.offset(), maxFetch))
	}
	skip := c.next*blockSize - c.d.out
	if n, err := c.d.fill(c.scratch[:skip]); int64(n) < skip {
		return c.explain(unexpected(err))
	}
	return nil
}

// explain names the source in a decoder's failure. Its own errors already do.
func (c *cursor) explain(err error) error {
	if c.d.raw.err != nil {
		return c.d.raw.err
	}
	return fmt.Errorf("%s: %w", c.stream.Name(), c.d.explain(err))
}

// decode reads block next into last, unless the stream has ended.
func (c *cursor) decode(ctx context.Context) (more bool, err error) {
	s, b := c.stream, c.next
	s.pool.mu.Lock()
	sums, ended := s.sums, s.end.Load() != nil
	s.pool.mu.Unlock()
	switch {
	case b < int64(len(sums)):
		n, err := c.d.fill(c.scratch[:s.length(b)])
		if c.last = c.scratch[:n]; n < s.length(b) && c.d.raw.err != nil {
			return false, c.explain(err)
		}
		if err := s.checkSum(c.last, b, sums[b]); err != nil {
			return false, err
		}
	case ended:
		return false, nil
	default:
		if err := c.explore(ctx); err != nil || len(c.last) == 0 {
			return false, err
		}
	}
	s.pool.mu.Lock()
	s.addPoints(c.d.found)
	c.d.found = nil
	spooled := s.spooled(b)
	if !ended {
		s.dropBehind(b)
	}
	s.pool.mu.Unlock()
	if spooled {
		s.pool.advise(s)
		s.blocks.Save(b, c.last)
	}
	return true, nil
}

func (t *table) addPoints(found []point) {
	for _, p := range found {
		if len(t.points) == 0 || p.out > t.points[len(t.points)-1].out {
			t.points = append(t.points, p)
		}
	}
}

// explore decodes a block for the first time, and records it.
func (c *cursor) explore(ctx context.Context) error {
	s := c.stream
	want := int64(blockSize)
	if left := s.declared - c.d.out; s.declared >= 0 && left <= blockSize {
		want = left + 1 // to reach the checksum
	}
	n, err := c.d.fill(c.scratch[:want])
	if err != nil && c.d.raw.err != nil && !errors.Is(c.d.raw.err, fault.ErrDamaged) {
		return c.d.raw.err // It may pass, as a network's does.
	}
	end := c.ending(err)
	if end != nil {
		n = int(end.content - c.next*blockSize)
	}
	c.last = c.scratch[:n]
	if s.record(c, crc32.Checksum(c.last, castagnoli), end) && end != nil {
		defer s.saving.Done()
		if c.d.raw.err == nil {
			s.save(context.WithoutCancel(ctx))
		}
	}
	return nil
}

// ending returns how the stream ends, or nil if it goes on after err.
func (c *cursor) ending(err error) *ending {
	s, out := c.stream, c.d.out
	switch {
	case s.declared >= 0 && (out > s.declared || out < s.declared && errors.Is(err, io.EOF)):
		err = fault.Damagedf("%s: its content does not have the %d bytes that are declared; fetch or copy it again", s.Name(), s.declared)
		return &ending{min(out, s.declared), max(0, min(out, s.declared-1)), err}
	case err == nil:
		return nil
	case errors.Is(err, io.EOF):
		return &ending{out, out, nil}
	}
	whole := c.d.whole(err)
	if whole == s.declared {
		whole = max(0, whole-1) // The last byte stands for the checksum after it.
	}
	return &ending{out, whole, c.explain(err)}
}

// record adds a cursor's block to the table, unless another cursor was first.
func (s *stream) record(c *cursor, sum uint32, end *ending) bool {
	stored := int64(-1)
	if s.declared < 0 && !source.TraitsOf(s.src).Sequential {
		stored = s.src.Size()
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if c.next != int64(len(s.sums)) || s.end.Load() != nil {
		return false
	}
	if len(c.last) > 0 {
		s.sums = append(s.sums, sum)
	}
	s.addPoints(c.d.found)
	if end != nil {
		s.saving.Add(1)
		s.end.Store(end)
	}
	if meter := s.pool.options.Meter; stored >= 0 {
		done := c.d.offset()
		if end != nil {
			done = stored
		}
		if c.next == 0 {
			meter.Expect(stored)
		}
		meter.Add(done - s.metered)
		s.metered = done
	}
	return true
}
