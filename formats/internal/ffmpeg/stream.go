package ffmpeg

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// windowSize is about how much is decoded ahead of a reader, and kept from
	// just before the piece that it seeks to.
	windowSize = 16 << 20
	maxWindow  = 32
	// restartCost is about how much can be decoded while a new process starts.
	restartCost = 32 << 20
	// waiterPoll is how often a process whose reader has left looks for others.
	waiterPoll = 100 * time.Millisecond
)

// A Stream is the decoded content of a clip, as a source. It comes in pieces,
// such as frames, which a process can only give in order.
type Stream struct {
	Clip *Clip
	// Owner has the pieces in the cache, by their numbers.
	Owner cache.Owner
	// Coding is for Traits.Decoded.
	Coding string
	// Length is that of all pieces. The last may be shorter than PieceSize.
	Length, PieceSize int64
	// Origin returns the piece at which decoding must start to reach piece i.
	Origin func(i int64) int64
	// Plans returns the ways to get the pieces from first on, best first.
	Plans func(first int64) []Plan

	// failures has, by origin, the first piece that no plan could give. The pool's lock guards it.
	failures map[int64]failure
	readers  readahead.Tracker
	served   atomic.Int64
}

// A Plan is a command and the way to read its output.
type Plan struct {
	Command
	Read ReadPiece
	// OnlyAfter, if set, must match what the plan before failed with.
	OnlyAfter *regexp.Regexp
}

// A ReadPiece fills dst with the next piece, or fails if that is not piece i.
type ReadPiece func(p *Process, i int64, dst []byte) error

type failure struct {
	from int64
	err  error
}

// Name implements source.Source.
func (s *Stream) Name() string { return s.Clip.src.Name() }

// Size implements source.Source.
func (s *Stream) Size() int64 { return s.Length }

// ReadAt implements source.Source.
func (s *Stream) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, s, p, off)
}

// Traits implements source.Described.
func (s *Stream) Traits() source.Traits {
	return source.Traits{Decoded: s.Coding, Origin: source.TraitsOf(s.Clip.src).Origin}
}

// Lend implements source.Lender.
func (s *Stream) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	s.dropBehind(off, n)
	for end := off + n; off < end; {
		entry, err := s.piece(ctx, off/s.PieceSize)
		if err != nil {
			return err
		}
		part := entry.Bytes()[off%s.PieceSize:]
		part = part[:min(end-off, int64(len(part)))]
		off += int64(len(part))
		loan.Add(part, entry)
	}
	// A clip that has been read whole is seldom wanted again.
	if served := s.served.Add(n); served >= s.Length && served-n < s.Length {
		for i := range s.pieces() {
			s.cache().Retire(s.key(i))
		}
	}
	return nil
}

// dropBehind notes a read, and drops the pieces that a scan has left behind.
// Working ahead is left to runAhead, since a decoder can only go on from where it is.
func (s *Stream) dropBehind(off, n int64) {
	policy := readahead.Decoded(n, 0)
	policy.Keep = max(policy.Keep, s.PieceSize)
	behind := s.readers.Observe(policy, off, n, 0).Behind
	for i := behind.From / s.PieceSize; i < behind.To/s.PieceSize; i++ {
		s.cache().Forget(s.key(i))
	}
}

// Keep offers the cache a piece that opening the clip had to decode, so that a
// short clip is decoded only once.
func (s *Stream) Keep(ctx context.Context, i int64, piece []byte) error {
	if (i+1)*s.PieceSize > s.cache().Budget()/4 {
		return nil
	}
	entry, err := s.cache().Bytes(cache.Ahead(ctx), s.key(i), len(piece), func(_ context.Context, dst []byte) error {
		copy(dst, piece)
		return nil
	})
	if errors.Is(err, cache.ErrNoRoom) {
		return nil
	} else if err == nil {
		entry.Release()
	}
	return err
}

// EndingIn returns decoded followed by size bytes that fail with damage. A
// clip that is cut thus never reads as a sound, shorter one.
func EndingIn(decoded source.Source, damage error, size int64) source.Source {
	return source.Concat(decoded.Name(), decoded, source.Broken(decoded.Name(), size, damage))
}

func (s *Stream) cache() *cache.Cache   { return s.Clip.rt.Cache }
func (s *Stream) pieces() int64         { return (s.Length + s.PieceSize - 1) / s.PieceSize }
func (s *Stream) key(i int64) cache.Key { return cache.Key{Owner: s.Owner, Index: i} }

func (s *Stream) window() int64 {
	return min(max(windowSize/s.PieceSize, 2), maxWindow, s.cache().Budget()/16/s.PieceSize)
}

func (s *Stream) piece(ctx context.Context, i int64) (*cache.Entry, error) {
	entry := s.cache().Peek(s.key(i))
	if entry == nil {
		if err := s.Clip.hold(ctx); err != nil {
			return nil, err
		}
		defer s.Clip.release()
		var err error
		if entry, err = s.decode(ctx, i); err != nil {
			return nil, err
		}
	}
	s.runAhead(i)
	return entry, nil
}

// decode waits for a decoder before it takes an entry of the cache, and never
// the other way round, since a decoder fills entries that others asked for.
func (s *Stream) decode(ctx context.Context, i int64) (*cache.Entry, error) {
	pool := processes
	pool.Lock()
	defer pool.Unlock()
	for ctx.Err() == nil {
		if entry := s.cache().Peek(s.key(i)); entry != nil {
			return entry, nil
		}
		if known, failed := s.failures[s.Origin(i)]; failed && i >= known.from {
			return nil, known.err
		}
		switch d := s.nearest(i); {
		case d != nil && d.busy:
			d.waiters++
			pool.wait(ctx)
			d.waiters--
		case d != nil:
			d.busy = true
			entry, err := s.advance(ctx, d, i)
			// A process may have been killed while it rested, so a new one gets a try.
			if pool.rest(d); !errors.Is(err, fault.ErrDamaged) && !fault.IsTransient(err) {
				return entry, err
			}
		case pool.taken == pool.limit:
			pool.makeRoom(ctx)
		default:
			return s.seek(ctx, i)
		}
	}
	return nil, ctx.Err()
}

// nearest returns the decoder that reaches piece i sooner than a new one would.
func (s *Stream) nearest(i int64) (best *decoder) {
	earliest := s.Origin(i) - min(restartCost/s.PieceSize, 256) - s.window()
	for _, d := range processes.decoders {
		if d.stream == s && d.next <= i && d.next >= earliest && (best == nil || d.next > best.next) {
			best = d
		}
	}
	return best
}

// seek starts a decoder, in a place that is free. The clip is held.
func (s *Stream) seek(ctx context.Context, i int64) (entry *cache.Entry, err error) {
	pool := processes
	first := max(s.Origin(i), i-s.window())
	d, after := &decoder{stream: s, busy: true, gone: make(chan struct{})}, idleTime
	if !s.Clip.rt.Workers.Go(func(ctx context.Context) { pool.retire(ctx, d, after) }) {
		return nil, context.Canceled
	}
	threads := pool.take()
	s.Clip.retain()
	pool.decoders = append(pool.decoders, d)
	defer pool.rest(d)
	var firstErr error
	for _, plan := range s.Plans(first) {
		if err != nil && plan.OnlyAfter != nil && !plan.OnlyAfter.MatchString(err.Error()) {
			continue
		}
		d.next, d.read = first, plan.Read
		pool.Unlock()
		d.process, err = start(s.Clip, plan.Command, threads)
		pool.Lock()
		if err == nil {
			entry, err = s.advance(ctx, d, i)
		}
		if !errors.Is(err, fault.ErrDamaged) {
			return entry, err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if s.failures == nil {
		s.failures = map[int64]failure{}
	}
	s.failures[s.Origin(i)] = failure{i, firstErr}
	return nil, firstErr
}

// advance reads up to piece goal, and stops the process if that fails. It is
// called with the pool's lock, which it gives up while it reads.
func (s *Stream) advance(ctx context.Context, d *decoder, goal int64) (*cache.Entry, error) {
	defer d.killIfLeft(ctx)()
	for {
		i := d.next
		processes.Unlock()
		entry, taken, err := s.readPiece(ctx, d, i, goal-i <= s.window())
		// A process that was not touched can serve the next reader.
		if err != nil && (taken || ctx.Err() == nil && !errors.Is(err, context.Canceled)) {
			err, d.process = d.process.abandon(ctx, err), nil
		}
		processes.Lock()
		if err != nil {
			return nil, err
		}
		d.next++
		processes.changed.Broadcast()
		if i == goal {
			return entry, nil
		}
		if entry != nil {
			entry.Release()
		}
	}
}

// killIfLeft ends the process when ctx has ended and no other reader waits for
// it, unless stop is called first. Both need the pool's lock.
func (d *decoder) killIfLeft(ctx context.Context) (stop func()) {
	process, stopped := d.process, false
	cancel := context.AfterFunc(ctx, func() {
		processes.Lock()
		defer processes.Unlock()
		for !stopped && d.waiters > 0 {
			processes.Unlock()
			time.Sleep(waiterPoll)
			processes.Lock()
		}
		if !stopped {
			process.kill()
		}
	})
	return func() {
		stopped = true
		cancel()
	}
}

// readPiece takes piece i from the process, whether or not the cache has it.
func (s *Stream) readPiece(ctx context.Context, d *decoder, i int64, keep bool) (entry *cache.Entry, taken bool, err error) {
	if ctx.Err() != nil {
		return nil, false, ctx.Err()
	}
	size := int(min(s.PieceSize, s.Length-i*s.PieceSize))
	take := func(ctx context.Context, dst []byte) error {
		taken = true
		if err := d.read(d.process, i, dst); err != nil {
			return err
		}
		return s.Clip.unchanged(ctx)
	}
	if keep {
		if entry, err = s.cache().Bytes(ctx, s.key(i), size, take); taken || err != nil {
			return entry, taken, err
		}
	}
	spare := scratch.New(size)
	defer spare.Release()
	if err = fault.Guard(func() error { return take(ctx, spare.Bytes) }); err != nil && entry != nil {
		entry.Release()
	}
	return entry, taken, err
}

// runAhead keeps the decoder that has just passed piece i a window ahead of
// it, so that ffmpeg works while the reader does.
func (s *Stream) runAhead(i int64) {
	pool, goal := processes, min(i+s.window(), s.pieces()-1)
	pool.Lock()
	defer pool.Unlock()
	d := s.nearest(goal)
	if d == nil || d.busy || d.next <= i {
		return
	}
	d.busy = s.Clip.rt.Workers.Go(func(ctx context.Context) {
		pool.Lock()
		defer pool.Unlock()
		if entry, err := s.advance(ctx, d, goal); err == nil { // The reader meets an error for itself.
			entry.Release()
		}
		pool.rest(d)
	})
}
