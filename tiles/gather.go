package tiles

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
)

const (
	cacheLine = 64
	// transposedTile is about how much is transposed at a time. It fits the
	// second-level cache twice.
	transposedTile = 256 << 10
)

var staging = sync.Pool{New: func() any { return new([]byte) }}

// throughTiles returns a selection with the same bytes, gathered a tile at a
// time through the cache, if s reads a strided store against the grain. Else
// each read of a Fortran array would take a few bytes from every page of it.
func (s *selection) throughTiles() *selection {
	st := s.store
	if st.src == nil || st.rt == nil || s.size <= transposedTile || s.runSize >= cacheLine {
		return nil
	}
	tile := s.transposedShape()
	if tile == nil {
		return nil
	}
	tiled, err := tiledStore(st.rt, Grid{
		Name: st.name, Traits: s.Traits(), Type: dtype.Type{Kind: dtype.Void, Size: int(st.item)}, Shape: s.shape, Tile: tile,
		Open: func(_ context.Context, at []int64) (Tile, error) {
			return Tile{Decode: func(ctx context.Context, _ int, dst []byte) error { return s.gatherTile(ctx, dst, at, tile) }}, nil
		},
	})
	if err != nil {
		return nil
	}
	return selectAll(tiled)
}

// transposedShape returns a tile that takes whole cache lines from the source
// and gives long runs, or nil if reading in order takes whole lines anyway.
func (s *selection) transposedShape() []int64 {
	nearest, step := -1, int64(cacheLine)
	for i, x := range s.axes[:len(s.shape)] {
		if x.picks != nil {
			return nil
		}
		if stride := abs(x.step * x.stride); x.n > 1 && stride > 0 && stride < step {
			nearest, step = i, stride
		}
	}
	if nearest < 0 || s.weights[nearest] < 16*cacheLine {
		return nil
	}
	tile := slices.Repeat([]int64{1}, len(s.shape))
	tile[nearest] = min(s.shape[nearest], cacheLine/step)
	for i := len(tile) - 1; i >= 0; i-- {
		room := transposedTile / (shapes.Product(tile) * s.store.item)
		tile[i] = min(s.shape[i], tile[i]*max(room, 1))
	}
	return tile
}

// gatherTile first copies a tile's items in the order they are stored, and
// then transposes them where they are all at hand.
func (s *selection) gatherTile(ctx context.Context, dst []byte, at, tile []int64) error {
	item, offset := s.store.item, s.firstOffset()
	var final []dim
	for i, weight := range stridesOf(tile, item) {
		x := &s.axes[i]
		first, stride := at[i]*tile[i], x.step*x.stride
		offset += first * stride
		if n := min(tile[i], x.n-first); n > 1 {
			final = append(final, dim{n, stride, weight})
		}
	}
	stored, size := stage(final, item)
	buffer := staging.Get().(*[]byte)
	defer staging.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], int(size))[:size]
	if err := s.store.copySource(ctx, *buffer, s.store.src, offset, stored); err != nil {
		return err
	}
	copyDims(dst, *buffer, 0, arrange(append(final, dim{item, 1, 1})))
	return nil
}

// stage returns the loops that copy the items of dims to a buffer in stored
// order, and that buffer's size. It changes dims to read from the buffer.
func stage(dims []dim, item int64) (stored []dim, size int64) {
	order := make([]*dim, len(dims))
	for i := range dims {
		order[i] = &dims[i]
	}
	slices.SortFunc(order, func(a, b *dim) int { return cmp.Compare(abs(a.src), abs(b.src)) })
	stored, size = []dim{{item, 1, 1}}, item
	for _, d := range order {
		if len(stored) == 1 && d.src == size {
			stored[0].n *= d.n
		} else {
			if size%(4*cacheLine) == 0 { // Such a stride would use few of the cache's sets.
				size += cacheLine
			}
			stored = append(stored, dim{d.n, d.src, size})
		}
		d.src, size = size, size*d.n
	}
	slices.Reverse(stored)
	return stored, size
}
