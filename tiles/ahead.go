package tiles

import (
	"context"
	"sync"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxCursors is how many readers of one array are followed at once.
	maxCursors = 8
	// maxDisorder is how far apart the kernel's concurrent reads of one file arrive.
	maxDisorder = 8 << 20
	// scanSize is how far a reader goes in order before the blocks that it has
	// passed are dropped. Their buffers are then reused, which spares page
	// faults, and what other readers need stays cached.
	scanSize = 32 << 20
)

// readAhead is a tiled selection that notices readers who go in order. All
// frames of an array are ranges of one, so it follows them from file to file.
type readAhead struct {
	*selection
	frameSize int64

	mu      sync.Mutex
	cursors [maxCursors]cursor
	clock   int64
}

// A cursor is one reader's way through the bytes.
type cursor struct {
	streak            int64 // how much it has read in order
	end               int64 // of its furthest read
	loaded, forgotten int64 // how far blocks have been offered to workers, and dropped
	lastUse           int64
}

// An extent is the bytes from low up to high.
type extent struct{ low, high int64 }

func (r *readAhead) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, r, p, off)
}

// Lend implements source.Lender.
func (r *readAhead) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	ahead, behind := r.follow(off, n)
	r.eachPiece(behind, func(w *walk) { w.forget(ctx) })
	served := r.store.served.Add(n)
	r.eachPiece(ahead, func(w *walk) { w.loadLater(ahead.low - off - n) })
	err := r.selection.Lend(ctx, loan, off, n)
	if err == nil && r.finishes(served, n) {
		r.eachPiece(extent{0, r.size}, func(w *walk) { r.store.rt.Cache.Retire(r.store.key(w.tile, w.block)) })
	}
	return err
}

// finishes reports that the last n bytes of those served complete the reading of a whole
// array that is too small for a scan, such as a picture.
func (r *readAhead) finishes(served, n int64) bool {
	return served >= r.size && served-n < r.size && r.size <= scanSize && r.size == shapes.Product(r.store.shape)*r.store.item
}

// follow notes a read, and returns what to load for its reader and what to drop.
func (r *readAhead) follow(off, n int64) (ahead, behind extent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.cursorAt(off, n)
	r.clock++
	window := min(r.window(), 4*c.streak)
	c.streak, c.end, c.lastUse = c.streak+n, max(c.end, off+n), r.clock

	goal := min(c.end+window, r.size)
	if c.streak <= r.frameSize { // It may want this one frame only.
		goal = min(goal, ceilDiv(c.end, r.frameSize)*r.frameSize)
	}
	// Long steps visit each block fewer times.
	if low := max(c.loaded, c.end); goal > low && goal-low >= min(window/4, r.size-low) {
		ahead, c.loaded = extent{low, goal}, goal
	}
	if passed := c.end - maxDisorder; c.streak >= scanSize && passed-c.forgotten >= r.rowSize/4 {
		behind, c.forgotten = extent{c.forgotten, passed}, passed
	}
	return ahead, behind
}

// cursorAt returns the cursor that a read continues, or else starts the stalest one anew.
func (r *readAhead) cursorAt(off, n int64) *cursor {
	var found *cursor
	stalest := &r.cursors[0]
	for i := range r.cursors {
		c := &r.cursors[i]
		near := c.streak > 0 && abs(off-c.end) <= min(max(n, c.streak), maxDisorder)
		if near && (found == nil || c.streak > found.streak) {
			found = c
		}
		if c.lastUse < stalest.lastUse {
			stalest = c
		}
	}
	if found != nil {
		return found
	}
	*stalest = cursor{end: off, forgotten: off}
	return stalest
}

func (s *selection) eachPiece(e extent, visit func(*walk)) {
	if e.low >= e.high {
		return
	}
	w := s.walk(e.low, e.high-e.low, 0)
	defer w.release()
	for w.next() {
		visit(w)
	}
}

// Prefetch implements source.Prefetcher.
func (s *selection) Prefetch(off, n int64) {
	n = min(n, s.size-off)
	switch {
	case n <= 0:
	case s.store.src == nil:
		s.eachPiece(extent{off, off + min(n, s.window())}, func(w *walk) { w.loadLater(0) })
	case s.runSize >= minLentRun:
		s.eachPiece(extent{off, off + n}, func(w *walk) {
			_ = eachWindow(0, w.offset, w.dims, storedGap, func(_, _, low, high int64) error {
				source.Prefetch(s.store.src, low, high-low)
				return nil
			})
		})
	}
}

// forget drops the current piece's block, if the selection is done with it.
func (w *walk) forget(ctx context.Context) {
	st := w.selection.store
	if !w.leavesBlock() || !st.rt.Cache.Has(st.key(w.tile, -1)) {
		return
	}
	st.rt.Cache.Forget(st.key(w.tile, w.block))
	if tile, err := st.tile(ctx, w.tile); err == nil && tile.PageSize > 0 {
		for page := range ceilDiv(st.blockSize, int64(tile.PageSize)) {
			st.rt.Cache.Forget(st.pageKey(w.tile, page))
		}
	}
}
