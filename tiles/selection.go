package tiles

import (
	"context"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// An axis is the indexes that a view takes along one axis of its store.
type axis struct {
	storeAxis
	start, step, n int64
	picks          []int64 // the indexes, where they are no range
}

func (x *axis) index(i int64) int64 {
	if x.picks != nil {
		return x.picks[i]
	}
	return x.start + i*x.step
}

// A place is a byte of a store.
type place struct{ tile, block, offset int64 }

func (p place) plus(q place) place {
	return place{p.tile + q.tile, p.block + q.block, p.offset + q.offset}
}

// A segment is evenly spaced positions of an axis that lie in one block.
type segment struct {
	place           // what its first position adds to a byte's place
	n, stride int64 // how many, and how many bytes apart
}

// segment returns the longest one that starts at position i.
func (x *axis) segment(i int64) segment {
	index, step, n := x.index(i), x.step, x.n-i
	if x.picks != nil {
		step, n = 1, 1
		if i+1 < x.n {
			step = x.picks[i+1] - index
		}
		for i+n < x.n && x.picks[i+n] == index+n*step {
			n++
		}
	}
	tile, inTile := index/x.tile, index%x.tile
	block, inBlock := inTile/x.block, inTile%x.block
	if step > 0 {
		n = min(n, ceilDiv(min(x.block-inBlock, x.tile-inTile), step))
	} else if step < 0 {
		n = min(n, inBlock/-step+1)
	}
	return segment{place{tile * x.tileStride, block * x.blockStride, inBlock * x.stride}, n, step * x.stride}
}

// depth returns about how many positions fall in one block.
func (x *axis) depth() int64 {
	if x.picks != nil {
		return ceilDiv(x.n, x.blocks())
	}
	return min(x.n, ceilDiv(min(x.block, x.tile), abs(x.step)))
}

// blocks returns about how many blocks the axis crosses, and never too few by much.
func (x *axis) blocks() int64 {
	first, last := x.index(0), x.index(x.n-1)
	if x.picks != nil {
		first, last = slices.Min(x.picks), slices.Max(x.picks)
	}
	number := func(i int64) int64 { return i/x.tile*ceilDiv(x.tile, x.block) + i%x.tile/x.block }
	return min(x.n, abs(number(last)-number(first))+1)
}

// A selection is some of a store's items in some order: the source that
// slices and transpositions come down to.
type selection struct {
	// readers follows those who read a tiled selection in order.
	readers readahead.Tracker

	store  *store
	origin place   // what the axes that were indexed away add
	shape  []int64 // the length of each of axes but the last
	// axes ends with the bytes of an item, so that no read need be aligned.
	axes    []axis
	weights []int64 // how many bytes of the result a step along each axis is
	size    int64

	// A box that fixes all axes before runAxis is, block by block, whole runs
	// of stored bytes. A run has about runSize of them.
	runAxis int
	runSize int64

	footprint
	// transposed serves the same bytes faster, where it is not nil.
	transposed *selection
}

func selectAll(s *store) *selection {
	axes := make([]axis, len(s.axes))
	for i, x := range s.axes {
		axes[i] = axis{storeAxis: x, step: 1, n: s.shape[i]}
	}
	return newSelection(s, place{offset: s.origin}, axes)
}

func newSelection(st *store, origin place, axes []axis) *selection {
	s := &selection{store: st, origin: origin, shape: make([]int64, len(axes))}
	for i, x := range axes {
		s.shape[i] = x.n
	}
	bytes := axis{storeAxis: storeAxis{tile: math.MaxInt32, block: math.MaxInt32, stride: 1}, step: 1, n: st.item}
	s.axes = append(slices.Clip(axes), bytes)
	s.weights = append(stridesOf(s.shape, st.item), 1)
	if s.size = shapes.Product(s.shape) * st.item; s.size > 0 {
		s.findRuns()
		s.footprint = s.measure()
		s.transposed = s.throughTiles()
	}
	return s
}

func (s *selection) findRuns() {
	s.runAxis, s.runSize = len(s.axes), 1
	for i := len(s.axes) - 1; i >= 0; i-- {
		x := &s.axes[i]
		if x.n > 1 && (x.picks != nil || x.step*x.stride != s.runSize) {
			return
		}
		s.runAxis, s.runSize = i, s.runSize*x.depth()
		if x.segment(0).n < x.n {
			return
		}
	}
}

// source returns the selected bytes, for readers of frames of the given size.
func (s *selection) source(frameSize int64) source.Source {
	switch {
	case s.store.src == nil:
		return &readAhead{selection: s, frameSize: frameSize}
	case s.transposed != nil:
		return s.transposed.source(frameSize)
	case s.runSize == s.size && s.size > 0:
		return source.Section(s.store.src, s.firstOffset(), s.size)
	}
	return s
}

// firstOffset returns where the first byte lies in a strided store.
func (s *selection) firstOffset() int64 {
	offset := s.origin.offset
	for i := range s.axes {
		offset += s.axes[i].segment(0).offset
	}
	return offset
}

func (s *selection) Name() string { return s.store.name }
func (s *selection) Size() int64  { return s.size }
func (s *selection) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, s, p, off)
}

func (s *selection) Traits() source.Traits {
	traits := s.store.traits
	if traits.Decoded == "" && s.reordered() {
		traits.Decoded = "items in another order than stored"
	}
	return traits
}

// reordered reports whether items are gathered one by one, rather than in rows.
func (s *selection) reordered() bool {
	for i := len(s.shape) - 1; i >= 0 && s.size > 0; i-- {
		if x := &s.axes[i]; x.n > 1 {
			return x.picks != nil || x.step*x.stride != s.store.item
		}
	}
	return false
}
