package tiles

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// transposedRun is the bytes that a transposed tile should have along the last axis.
	transposedRun = 256
	// maxTransposed bounds a transposed tile.
	maxTransposed = 64 << 20
)

// Transpose returns NumPy's transpose: axis i of the result is axis order[i] of
// a. Frames are a[i] again.
//
// Stored items are gathered where they lie. Those that need decoding or fetching
// are transposed block by block into tiles, which go through the spill file if
// need be, so that a reader in order decodes each block once.
func (a *Array) Transpose(rt *resources.Runtime, order []int) (*Array, error) {
	sorted := slices.Sorted(slices.Values(order))
	if n := len(a.shape); len(order) != n || n > 0 && (sorted[0] != 0 || sorted[n-1] != n-1 || len(slices.Compact(sorted)) != n) {
		return nil, fault.Usagef("an array of shape %v needs each of its %d axes named once", a.shape, n)
	}
	stored, was := a.InStorageOrder()
	steps := make([]int, len(order)) // from stored to the result
	for i, axis := range order {
		steps[i] = slices.Index(was, axis)
	}
	s := stored.shaped()
	switch st := s.store; {
	case slices.IsSorted(steps) || s.size == 0:
	case st.src != nil && st.traits.Decoded == "" && !st.traits.Remote:
		s = s.permuted(st.with(rt), steps)
		return stored.selecting(s, steps), nil
	default:
		tiled, err := stored.transposedTiles(rt, steps).selection(rt)
		if err != nil {
			return nil, err
		}
		return stored.selecting(tiled, steps), nil
	}
	return stored.selecting(s.permuted(s.store, steps), steps), nil
}

// with returns a strided store that can gather through the cache of rt.
func (s *store) with(rt *resources.Runtime) *store {
	return &store{name: s.name, traits: s.traits, item: s.item, shape: s.shape, axes: s.axes, src: s.src, origin: s.origin, rt: rt}
}

func (s *selection) permuted(st *store, order []int) *selection {
	return newSelection(st, s.origin, permuted(s.axes, order))
}

// selecting returns a with s as its items, whose axes are those of a in that order.
func (a *Array) selecting(s *selection, order []int) *Array {
	view := *a
	view.selection, view.shape, view.axes = s, s.shape, permuted(a.Axes(), order)
	view.sig, view.declared = defaultSig(s.shape), false
	if a.chunks != nil {
		view.chunks = permuted(a.chunks, order)
	}
	result, _ := view.finish() // It has the size that a has.
	return result
}

func permuted[T any](list []T, order []int) []T {
	result := make([]T, len(order))
	for i, from := range order {
		result[i] = list[from]
	}
	return result
}

// transposedTiles makes each tile from whole blocks, before their conversion.
func (a *Array) transposedTiles(rt *resources.Runtime, order []int) Computation {
	s, shape := a.shaped(), permuted(a.shape, order)
	item := s.store.item
	fill := func(ctx context.Context, tile Target) error {
		box := Box{make([]int64, len(order)), make([]int64, len(order))}
		for i, axis := range order {
			box.Start[axis], box.Shape[axis] = tile.Start[i], tile.Shape[i]
		}
		part := s.box(box)
		ctx, release, err := rt.Cache.Reserve(ctx, part.size)
		if err != nil {
			return err
		}
		defer release()
		err = source.View(ctx, part, 0, part.size, func(items []byte) error {
			tile.put(tile.Box, items, permuted(stridesOf(box.Shape, item), order))
			return nil
		})
		s.drop(box)
		return err
	}
	return Computation{
		From: a, Why: "a transpose", Type: dtype.Type{Kind: dtype.Void, Size: int(item)},
		Shape: shape, Tiles: a.transposedLattice(order, item, rt.Cache.Budget()/16), Fill: fill,
	}
}

// transposedLattice joins blocks to tiles with long runs, first in the source
// and then, up to room bytes, in the result.
func (a *Array) transposedLattice(order []int, item, room int64) Lattice {
	grain := a.Grain()
	Shrink(grain.Lengths, max(maxTransposed/item, 1))
	for i := len(order) - 1; i >= 0; i-- {
		grain.Grow(i, transposedTile/4/(shapes.Product(grain.Lengths)*item), a.shape[i])
	}
	tiles, run := Lattice{permuted(grain.Lengths, order), permuted(grain.Skip, order)}, item
	for i := len(order) - 1; i >= 0; i-- {
		size, n := shapes.Product(tiles.Lengths)*item, a.shape[order[i]]
		wanted := max(ceilDiv(transposedRun, run*tiles.Lengths[i]), transposedTile/size)
		tiles.Grow(i, min(wanted, min(maxTransposed, room)/size), n)
		if run *= n; tiles.Lengths[i] < n {
			break
		}
	}
	return tiles
}
