package ffmpeg

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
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
	// scanSize is how far a reader goes in order before the pieces that it has
	// passed are dropped, and maxDisorder how far back its reads may still come.
	scanSize, maxDisorder = 32 << 20, 8 << 20
)

// A Stream is the decoded content of a clip, as a source. It comes in pieces,
// such as frames, which a process can only give in order.
type Stream struct {
	Clip  *Clip
	Cache *cache.Cache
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
	// passed has the last pieces that were read to their end, in turn. The same lock guards it.
	passed []int64
	streak int64 // how many pieces have been passed in order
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
	for n > 0 {
		entry, err := s.piece(ctx, off/s.PieceSize)
		if err != nil {
			return err
		}
		part := entry.Bytes()[off%s.PieceSize:]
		if n >= int64(len(part)) {
			s.pass(off / s.PieceSize)
		}
		part = part[:min(n, int64(len(part)))]
		off, n = off+int64(len(part)), n-int64(len(part))
		loan.Add(part, entry)
	}
	return nil
}

// pass notes that piece i was read, and drops one that a scan has left behind.
// Its buffer is then reused, which spares page faults and the rest of the cache.
func (s *Stream) pass(i int64) {
	processes.Lock()
	defer processes.Unlock()
	behind := min(max(maxDisorder/s.PieceSize, 2), maxWindow)
	if n := len(s.passed); n > 0 && (i > s.passed[n-1]+behind || i < s.passed[n-1]-behind) {
		s.passed, s.streak = s.passed[:0], 0
	}
	if slices.Contains(s.passed, i) {
		return
	}
	s.passed, s.streak = append(s.passed, i), s.streak+1
	if int64(len(s.passed)) > behind {
		if s.streak*s.PieceSize > scanSize {
			s.Cache.Forget(s.key(s.passed[0]))
		}
		s.passed = slices.Delete(s.passed, 0, 1)
	}
}

// Keep offers the cache a piece that opening the clip had to decode, so that a
// short clip is decoded only once.
func (s *Stream) Keep(ctx context.Context, i int64, piece []byte) error {
	if (i+1)*s.PieceSize > s.Cache.Budget()/4 {
		return nil
	}
	entry, err := s.Cache.Bytes(ctx, s.key(i), len(piece), func(_ context.Context, dst []byte) error {
		copy(dst, piece)
		return nil
	})
	if err == nil {
		entry.Release()
	}
	return err
}

// EndingIn returns decoded followed by size bytes that fail with damage. A
// clip that is cut thus never reads as a sound, shorter one.
func EndingIn(decoded source.Source, damage error, size int64) source.Source {
	return source.Concat(decoded.Name(), decoded, source.Broken(decoded.Name(), size, damage))
}

func (s *Stream) pieces() int64         { return (s.Length + s.PieceSize - 1) / s.PieceSize }
func (s *Stream) key(i int64) cache.Key { return cache.Key{Owner: s.Owner, Index: i} }

func (s *Stream) window() int64 {
	return min(max(windowSize/s.PieceSize, 2), maxWindow, s.Cache.Budget()/16/s.PieceSize)
}

func (s *Stream) piece(ctx context.Context, i int64) (*cache.Entry, error) {
	entry := s.Cache.Peek(s.key(i))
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
	for {
		if entry := s.Cache.Peek(s.key(i)); entry != nil {
			return entry, nil
		}
		if known, failed := s.failures[s.Origin(i)]; failed && i >= known.from {
			return nil, known.err
		}
		switch d := s.nearest(i); {
		case d != nil && d.busy:
			pool.changed.Wait()
		case d != nil:
			pool.claim(d)
			entry, err := s.advance(ctx, d, i)
			// A process may have been killed while it rested, so a new one gets a try.
			if pool.rest(d); !errors.Is(err, fault.ErrDamaged) && !fault.IsTransient(err) {
				return entry, err
			}
		case pool.taken == pool.limit:
			pool.makeRoom()
		default:
			return s.seek(ctx, i)
		}
	}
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
	d, threads := &decoder{stream: s, busy: true}, pool.take()
	_ = s.Clip.hold(ctx) // A second hold cannot fail.
	pool.decoders = append(pool.decoders, d)
	defer pool.rest(d)
	var firstErr error
	for _, plan := range s.Plans(first) {
		if err != nil && plan.OnlyAfter != nil && !plan.OnlyAfter.MatchString(err.Error()) {
			continue
		}
		d.next, d.read = first, plan.Read
		pool.Unlock()
		d.process, err = start(ctx, s.Clip, plan.Command, threads)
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
	for {
		i := d.next
		processes.Unlock()
		entry, err := s.readPiece(ctx, d, i, goal-i <= s.window())
		if err != nil {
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

// readPiece takes piece i from the process, whether or not the cache has it.
func (s *Stream) readPiece(ctx context.Context, d *decoder, i int64, keep bool) (entry *cache.Entry, err error) {
	size, taken := int(min(s.PieceSize, s.Length-i*s.PieceSize)), false
	take := func(ctx context.Context, dst []byte) error {
		taken = true
		if err := d.read(d.process, i, dst); err != nil {
			return err
		}
		return s.Clip.unchanged(ctx)
	}
	if keep {
		if entry, err = s.Cache.Bytes(ctx, s.key(i), size, take); taken || err != nil {
			return entry, err
		}
	}
	spare := scratch.New(size)
	defer spare.Release()
	if err = fault.Guard(func() error { return take(ctx, spare.Bytes) }); err != nil && entry != nil {
		entry.Release()
	}
	return entry, err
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
	pool.claim(d)
	go func() {
		pool.Lock()
		defer pool.Unlock()
		if entry, err := s.advance(context.TODO(), d, goal); err == nil { // The reader meets an error for itself.
			entry.Release()
		}
		pool.rest(d)
	}()
}
