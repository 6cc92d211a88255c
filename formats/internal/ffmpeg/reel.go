package ffmpeg

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/scratch"
	"github.com/arrayfs/arrayfs/internal/source"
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

// A Reel is the decoded content of a clip, as a source. It comes in pieces,
// such as frames, which a process can only give in order.
type Reel struct {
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
	// Cures, if set, must match what the plan before failed with.
	Cures *regexp.Regexp
}

// A ReadPiece fills dst with the next piece, or fails if that is not piece i.
type ReadPiece func(p *Process, i int64, dst []byte) error

type failure struct {
	from int64
	err  error
}

// Name implements source.Source.
func (r *Reel) Name() string { return r.Clip.src.Name() }

// Size implements source.Source.
func (r *Reel) Size() int64 { return r.Length }

// ReadAt implements source.Source.
func (r *Reel) ReadAt(p []byte, off int64) (int, error) { return source.ReadLent(r, p, off) }

// Traits implements source.Described.
func (r *Reel) Traits() source.Traits {
	return source.Traits{Decoded: r.Coding, Origin: source.TraitsOf(r.Clip.src).Origin}
}

// Lend implements source.Lender.
func (r *Reel) Lend(loan *source.Loan, off, n int64) error {
	for n > 0 {
		entry, err := r.piece(off / r.PieceSize)
		if err != nil {
			return err
		}
		part := entry.Bytes()[off%r.PieceSize:]
		if n >= int64(len(part)) {
			r.pass(off / r.PieceSize)
		}
		part = part[:min(n, int64(len(part)))]
		off, n = off+int64(len(part)), n-int64(len(part))
		loan.Add(part, entry)
	}
	return nil
}

// pass notes that piece i was read, and drops one that a scan has left behind.
// Its buffer is then reused, which spares page faults and the rest of the cache.
func (r *Reel) pass(i int64) {
	processes.Lock()
	defer processes.Unlock()
	behind := min(max(maxDisorder/r.PieceSize, 2), maxWindow)
	if n := len(r.passed); n > 0 && (i > r.passed[n-1]+behind || i < r.passed[n-1]-behind) {
		r.passed, r.streak = r.passed[:0], 0
	}
	if slices.Contains(r.passed, i) {
		return
	}
	r.passed, r.streak = append(r.passed, i), r.streak+1
	if int64(len(r.passed)) > behind {
		if r.streak*r.PieceSize > scanSize {
			r.Cache.Forget(r.key(r.passed[0]))
		}
		r.passed = slices.Delete(r.passed, 0, 1)
	}
}

// Keep offers the cache a piece that opening the clip had to decode, so that a
// short clip is decoded only once.
func (r *Reel) Keep(i int64, piece []byte) error {
	if (i+1)*r.PieceSize > r.Cache.Budget()/4 {
		return nil
	}
	entry, err := r.Cache.Bytes(r.key(i), len(piece), func(dst []byte) error {
		copy(dst, piece)
		return nil
	})
	if err == nil {
		entry.Release()
	}
	return err
}

// EndingIn returns the reel followed by size bytes that fail with damage. A
// clip that is cut thus never reads as a sound, shorter one.
func (r *Reel) EndingIn(damage error, size int64) source.Source {
	return source.Concat(r.Name(), r, source.Broken(r.Name(), size, damage))
}

func (r *Reel) pieces() int64         { return (r.Length + r.PieceSize - 1) / r.PieceSize }
func (r *Reel) key(i int64) cache.Key { return cache.Key{Owner: r.Owner, Index: i} }

func (r *Reel) window() int64 {
	return min(max(windowSize/r.PieceSize, 2), maxWindow, r.Cache.Budget()/16/r.PieceSize)
}

func (r *Reel) piece(i int64) (*cache.Entry, error) {
	entry := r.Cache.Peek(r.key(i))
	if entry == nil {
		if err := r.Clip.hold(); err != nil {
			return nil, err
		}
		defer r.Clip.release()
		var err error
		if entry, err = r.decode(i); err != nil {
			return nil, err
		}
	}
	r.runAhead(i)
	return entry, nil
}

// decode waits for a decoder before it takes an entry of the cache, and never
// the other way round, since a decoder fills entries that others asked for.
func (r *Reel) decode(i int64) (*cache.Entry, error) {
	pool := processes
	pool.Lock()
	defer pool.Unlock()
	for {
		if entry := r.Cache.Peek(r.key(i)); entry != nil {
			return entry, nil
		}
		if known, failed := r.failures[r.Origin(i)]; failed && i >= known.from {
			return nil, known.err
		}
		switch d := r.nearest(i); {
		case d != nil && d.busy:
			pool.changed.Wait()
		case d != nil:
			pool.claim(d)
			entry, err := r.advance(d, i)
			if pool.rest(d); err == nil || !errors.Is(err, fault.ErrDamaged) {
				return entry, err
			}
		case pool.taken == pool.limit:
			pool.makeRoom()
		default:
			return r.seek(i)
		}
	}
}

// nearest returns the decoder that reaches piece i sooner than a new one would.
func (r *Reel) nearest(i int64) (best *decoder) {
	earliest := r.Origin(i) - min(restartCost/r.PieceSize, 256) - r.window()
	for _, d := range processes.decoders {
		if d.reel == r && d.next <= i && d.next >= earliest && (best == nil || d.next > best.next) {
			best = d
		}
	}
	return best
}

// seek starts a decoder, in a place that is free. The clip is held.
func (r *Reel) seek(i int64) (entry *cache.Entry, err error) {
	pool := processes
	first := max(r.Origin(i), i-r.window())
	d, threads := &decoder{reel: r, busy: true}, pool.take()
	_ = r.Clip.hold() // A second hold cannot fail.
	pool.decoders = append(pool.decoders, d)
	defer pool.rest(d)
	var firstErr error
	for _, plan := range r.Plans(first) {
		if err != nil && plan.Cures != nil && !plan.Cures.MatchString(err.Error()) {
			continue
		}
		d.next, d.read = first, plan.Read
		pool.Unlock()
		d.process, err = start(r.Clip, plan.Command, threads)
		pool.Lock()
		if err == nil {
			entry, err = r.advance(d, i)
		}
		if !errors.Is(err, fault.ErrDamaged) {
			return entry, err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if r.failures == nil {
		r.failures = map[int64]failure{}
	}
	r.failures[r.Origin(i)] = failure{i, firstErr}
	return nil, firstErr
}

// advance reads up to piece goal, and stops the process if that fails. It is
// called with the pool's lock, which it gives up while it reads.
func (r *Reel) advance(d *decoder, goal int64) (*cache.Entry, error) {
	for {
		i := d.next
		processes.Unlock()
		entry, err := r.readPiece(d, i, goal-i <= r.window())
		if err != nil {
			_ = d.process.stop(0) // Its messages say more than its exit.
			err, d.process = cmp.Or(r.Clip.unchanged(), d.process.explain(err)), nil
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
func (r *Reel) readPiece(d *decoder, i int64, keep bool) (entry *cache.Entry, err error) {
	size, taken := int(min(r.PieceSize, r.Length-i*r.PieceSize)), false
	take := func(dst []byte) error {
		taken = true
		if err := d.read(d.process, i, dst); err != nil {
			return err
		}
		return r.Clip.unchanged()
	}
	if keep {
		if entry, err = r.Cache.Bytes(r.key(i), size, take); taken || err != nil {
			return entry, err
		}
	}
	spare := scratch.New(size)
	defer spare.Release()
	if err = fault.Guard(func() error { return take(spare.Bytes) }); err != nil && entry != nil {
		entry.Release()
	}
	return entry, err
}

// runAhead keeps the decoder that has just passed piece i a window ahead of
// it, so that ffmpeg works while the reader does.
func (r *Reel) runAhead(i int64) {
	pool, goal := processes, min(i+r.window(), r.pieces()-1)
	pool.Lock()
	defer pool.Unlock()
	d := r.nearest(goal)
	if d == nil || d.busy || d.next <= i {
		return
	}
	pool.claim(d)
	go func() {
		pool.Lock()
		defer pool.Unlock()
		if entry, err := r.advance(d, goal); err == nil { // The reader meets an error for itself.
			entry.Release()
		}
		pool.rest(d)
	}()
}
