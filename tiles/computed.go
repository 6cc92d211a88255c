package tiles

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Computation describes an array whose tiles are made from another when they
// are read, and kept in the cache.
type Computation struct {
	From *Array
	// Why is the result's Traits.Decoded.
	Why   string
	Type  dtype.Type
	Shape []int64
	// Tiles may begin before the array, so that they line up with the blocks of a slice.
	Tiles Lattice
	// Fill makes the items of one tile. It is called concurrently.
	Fill func(ctx context.Context, tile Target) error
}

// A Target is the memory for a box of items.
type Target struct {
	Box
	bytes   []byte // from the box's first item on
	strides []int64
	item    int64
}

// Put stores the items of a box inside the target, which are in C order.
func (t Target) Put(box Box, items []byte) { t.put(box, items, stridesOf(box.Shape, t.item)) }

func (t Target) put(box Box, items []byte, strides []int64) {
	at, dims := int64(0), []dim{{t.item, 1, 1}}
	for i := len(box.Shape) - 1; i >= 0; i-- {
		at += (box.Start[i] - t.Start[i]) * t.strides[i]
		switch d, inner := (dim{box.Shape[i], strides[i], t.strides[i]}), &dims[len(dims)-1]; {
		case d.n == 1:
		case d.src == inner.n*inner.src && d.dst == inner.n*inner.dst:
			inner.n *= d.n
		default:
			dims = append(dims, d)
		}
	}
	slices.Reverse(dims)
	copyDims(t.bytes[at:], items, 0, arrange(dims))
}

// Computed returns the array that c describes, with the attributes and the
// number of frame axes of c.From. It computes nothing.
func Computed(rt *resources.Runtime, c Computation, axes []Axis) (*Array, error) {
	s, err := c.selection(rt)
	if err != nil {
		return nil, err
	}
	a := Array{selection: s, shown: c.Type, stored: c.From.stored, shape: s.shape, sig: c.From.sig, declared: c.From.declared}
	return a.Like(c.From, axes).finish()
}

func (c Computation) selection(rt *resources.Runtime) (*selection, error) {
	n, item := len(c.Shape), int64(c.Type.Size)
	padded, tile, skip := slices.Clone(c.Shape), slices.Clone(c.Tiles.Lengths), slices.Clone(c.Tiles.Skip)
	for i := range n {
		if tile[i] >= skip[i]+c.Shape[i] {
			tile[i], skip[i] = max(c.Shape[i], 1), 0
		}
		padded[i] += skip[i]
	}
	strides := stridesOf(tile, item)
	fill := func(ctx context.Context, at []int64, dst []byte) error {
		t := Target{Box{make([]int64, n), make([]int64, n)}, dst, strides, item}
		for i := range n {
			first := at[i]*tile[i] - skip[i]
			t.Start[i] = max(first, 0)
			t.Shape[i] = min(first+tile[i], c.Shape[i]) - t.Start[i]
			t.bytes = t.bytes[(t.Start[i]-first)*strides[i]:]
		}
		return c.Fill(ctx, t)
	}
	st, err := tiledStore(rt, Grid{
		Name: c.From.bytes.Name(), Traits: source.DecodedFrom(c.From.bytes, c.Why), Type: c.Type, Shape: padded, Tile: tile,
		Open: func(_ context.Context, at []int64) (Tile, error) {
			return Tile{Decode: func(ctx context.Context, _ int, dst []byte) error { return fill(ctx, at, dst) }}, nil
		},
	})
	if err != nil {
		return nil, err
	}
	return selectAll(st).box(Box{skip, c.Shape}), nil
}
