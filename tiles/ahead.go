package tiles

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// readAhead is a tiled selection that notices readers who go in order. All
// frames of an array are ranges of one, so it follows them from file to file.
type readAhead struct {
	*selection
	frameSize int64
}

func (r *readAhead) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, r, p, off)
}

// Lend implements source.Lender.
func (r *readAhead) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	advice := r.follow(off, n)
	r.eachPiece(advice.Behind, func(w *walk) {
		if w.leavesBlock() {
			r.store.forget(ctx, w.tile, w.block)
		}
	})
	r.eachPiece(advice.Ahead, func(w *walk) { w.loadLater(false) })
	served := r.store.served.Add(n)
	err := r.selection.Lend(ctx, loan, off, n)
	if err == nil && r.finishes(served, n) {
		r.eachPiece(readahead.Range{To: r.size}, func(w *walk) { r.store.rt.Cache.Retire(r.store.key(w.tile, w.block)) })
	}
	return err
}

// finishes reports that the last n bytes of those served complete the reading of a whole
// array that is too small for a scan, such as a picture.
func (r *readAhead) finishes(served, n int64) bool {
	return served >= r.size && served-n < r.size && r.size <= readahead.Scan && r.size == shapes.Product(r.store.shape)*r.store.item
}

// follow notes a read, and returns what to load for its reader and what to drop.
func (r *readAhead) follow(off, n int64) readahead.Advice {
	return r.readers.Observe(readahead.Decoded(n, r.window()), off, n, (off/r.frameSize+1)*r.frameSize)
}

func (s *selection) eachPiece(of readahead.Range, visit func(*walk)) {
	if of.To = min(of.To, s.size); of.Len() <= 0 {
		return
	}
	w := s.walk(of.From, of.Len(), 0)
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
		s.eachPiece(readahead.Range{From: off, To: off + min(n, s.window())}, func(w *walk) { w.loadLater(true) })
	case s.runSize >= minLentRun:
		s.eachPiece(readahead.Range{From: off, To: off + n}, func(w *walk) {
			_ = eachWindow(0, w.offset, w.dims, storedGap, func(_, _, low, high int64) error {
				source.Prefetch(s.store.src, low, high-low)
				return nil
			})
		})
	}
}

// forget drops a block, or all the pages of its tile.
func (s *store) forget(ctx context.Context, number, block int64) {
	if !s.rt.Cache.Has(s.key(number, -1)) {
		return
	}
	s.rt.Cache.Forget(s.key(number, block))
	if tile, err := s.tile(ctx, number); err == nil && tile.PageSize > 0 {
		for page := range ceilDiv(s.blockSize, int64(tile.PageSize)) {
			s.rt.Cache.Forget(s.pageKey(number, page))
		}
	}
}

// A load is a range of a block that a reader is expected to need.
type load struct {
	selection              *selection
	tile, block, low, high int64
	// at is the first byte of the selection that it serves.
	at int64
	// hinted is set if Prefetch asked for it, and so no reader has been seen yet.
	hinted bool
}

// loadLater offers the current piece to the workers.
func (w *walk) loadLater(hinted bool) {
	st := w.selection.store
	if st.rt.Cache.Has(st.key(w.tile, w.block)) {
		return
	}
	low, high := span(w.offset, w.dims)
	st.rt.Workers.Offer(st.resource(), load{w.selection, w.tile, w.block, low, high, w.start + w.at, hinted}.run)
}

func (s *store) resource() workers.Resource { return workers.For(s.traits.Remote) }

// run does nothing once the reader has passed, and so has decoded the block
// itself. If that happens meanwhile, nobody else would drop the block.
func (l load) run(ctx context.Context) {
	s := l.selection
	if !l.hinted && !s.readers.Wants(readahead.Range{From: l.at, To: l.at}, readahead.Disorder/2) {
		return
	}
	_ = l.decode(ctx) // The read that needs the block meets the error again.
	if !l.hinted && !s.readers.Wants(readahead.Range{From: l.at, To: l.at + s.rowSize}, readahead.Disorder/2) {
		s.store.forget(ctx, l.tile, l.block)
	}
}

// decode decodes what nobody has begun to.
func (l load) decode(ctx context.Context) error {
	st := l.selection.store
	tile, err := st.tile(ctx, l.tile)
	if err != nil {
		return err
	}
	switch {
	case tile.Stored != nil:
		source.Prefetch(tile.Stored, l.block*st.blockSize+l.low, l.high-l.low)
	case tile.PageSize > 0:
		p, size := pages{l.selection, l.tile, tile}, int64(tile.PageSize)
		for i := l.low / size; i*size < l.high && err == nil; i++ {
			if !st.rt.Cache.Has(st.pageKey(l.tile, i)) {
				err = released(p.page(ctx, i))
			}
		}
	case tile.Decode != nil && !st.rt.Cache.Has(st.key(l.tile, l.block)):
		err = released(l.selection.decode(ctx, l.tile, tile, l.block))
	}
	return err
}

func released(entry *cache.Entry, err error) error {
	if err == nil {
		entry.Release()
	}
	return err
}
