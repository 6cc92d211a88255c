package tiles

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// minLentRun is the length from which runs are lent rather than copied.
	minLentRun = 2048
	// maxPinned bounds the decoded blocks that one read keeps in the cache,
	// beside its first.
	maxPinned = 8 << 20
)

// A read serves one range of a selection. It decodes what it waits for on its
// own goroutine, so it finishes however busy the workers are.
type read struct {
	*walk
	pinned int64
	// scout runs ahead after the first miss, and offers its blocks to idle workers.
	scout *walk
}

// Lend implements source.Lender.
func (s *selection) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	lend, firstAxis := s.runSize >= min(minLentRun, n), 0
	var dst []byte
	if lend {
		firstAxis = s.runAxis
	} else {
		dst = loan.Fill(int(n))
	}
	r := read{walk: s.walk(off, n, firstAxis)}
	defer r.release()
	for r.next() {
		b, err := r.fetch(ctx)
		if err != nil {
			return err
		}
		if lend {
			err = r.lend(ctx, loan, b)
		} else {
			err = r.copy(ctx, dst[r.at:], b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *read) release() {
	r.walk.release()
	if r.scout != nil {
		r.scout.release()
	}
}

// A block is the bytes that a piece is taken from: decoded, in a source, or constant.
type block struct {
	entry  *cache.Entry
	src    source.Source
	origin int64 // of the block in src
	fill   []byte
}

// fetch returns the current piece's block. An entry must be released.
func (r *read) fetch(ctx context.Context) (block, error) {
	s, st := r.selection, r.selection.store
	if st.src != nil {
		return block{src: st.src}, nil
	}
	if r.scout != nil {
		r.offer(1)
	}
	if entry := st.rt.Cache.Peek(st.key(r.tile, r.block)); entry != nil {
		return block{entry: entry}, nil
	}
	if st.traits.Remote {
		r.sendScout()
	}
	tile, err := st.tile(ctx, r.tile)
	switch {
	case err != nil:
		return block{}, err
	case tile.Stored != nil:
		return block{src: tile.Stored, origin: r.block * st.blockSize}, nil
	case tile.Decode == nil:
		return block{fill: tile.Fill}, nil
	case tile.PageSize > 0:
		if !st.rt.Cache.Has(st.pageKey(r.tile, r.offset/int64(tile.PageSize))) {
			r.sendScout()
		}
		return block{src: &pages{s, r.tile, tile}}, nil
	}
	r.sendScout()
	entry, err := s.decode(ctx, r.tile, tile, r.block)
	return block{entry: entry}, err
}

func (r *read) sendScout() {
	if r.scout == nil {
		st := r.selection.store
		r.scout = r.fork()
		r.offer(min(2*int64(st.resource().Limit()), st.rt.Cache.Budget()/4/st.blockSize))
	}
}

func (r *read) offer(pieces int64) {
	for ; pieces > 0 && r.scout.next(); pieces-- {
		r.scout.loadLater(false)
	}
}

func (r *read) lend(ctx context.Context, loan *source.Loan, b block) error {
	n := r.dims[0].n
	switch {
	case b.src != nil:
		return loan.Borrow(ctx, b.src, b.origin+r.offset, n)
	case b.entry != nil && r.pinned < maxPinned:
		r.pinned += int64(len(b.entry.Bytes()))
		loan.Add(b.entry.Bytes()[r.offset:][:n], b.entry)
		return nil
	}
	return r.copy(ctx, loan.Fill(int(n)), b)
}

func (r *read) copy(ctx context.Context, dst []byte, b block) error {
	st := r.selection.store
	switch {
	case b.entry != nil:
		copyDims(dst, b.entry.Bytes(), r.offset, arrange(r.dims))
		b.entry.Release()
	case b.src != nil:
		return st.copySource(ctx, dst, b.src, b.origin+r.offset, arrange(r.dims))
	default:
		fillDims(dst, b.fill, r.offset%st.item, r.dims)
	}
	return nil
}
