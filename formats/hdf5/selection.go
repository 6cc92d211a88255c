package hdf5

import (
	"slices"
	"sort"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
)

// A selection is some of the items of an array, in C order. It picks along the
// first axis, and each pick has a selection of the other axes. A position
// counts all items of the array, and a rank only the selected ones.
type selection struct {
	spans []span
	count int64 // of selected items
	pitch int64 // positions in a step along this axis
}

// A span picks blocks along an axis. Its last block may be short.
type span struct {
	start, stride, block int64
	picks                int64
	inner                *selection
	before               int64 // the rank of its first item
}

// oneItem is what a pick along the last axis selects.
var oneItem = &selection{count: 1}

// coordinate returns where along the axis pick i lies.
func (s span) coordinate(i int64) int64 { return s.start + i/s.block*s.stride + i%s.block }

// picksBefore counts the picks that would lie before a coordinate if there were no end to them.
func (s span) picksBefore(coordinate int64) int64 {
	n := max(coordinate-s.start, 0)
	return n/s.stride*s.block + min(n%s.stride, s.block)
}

// end returns the coordinate after the last pick.
func (s span) end() int64 {
	if s.picks == 0 {
		return 0
	}
	return s.coordinate(s.picks-1) + 1
}

// endless is the block of a span that has no gaps.
const endless = 1 << 61

// spanOf converts a slab. One that is unlimited gets the given number of picks.
// It fails for blocks that overlap or overflow.
func spanOf(slab disk.Slab, unlimitedPicks int64) (s span, ok bool) {
	s = span{start: slab.Start, stride: slab.Stride, block: slab.Block, picks: unlimitedPicks}
	if ok = true; !isUnlimited(slab) {
		s.picks, ok = disk.Product(slab.Count, slab.Block)
	}
	if slab.Count == 1 || slab.Block == slab.Stride || slab.Block <= 0 {
		s.stride, s.block = endless, endless
		return s, ok
	}
	_, fits := disk.Product(s.picks/s.block+1, s.stride)
	return s, ok && fits && s.stride > s.block
}

func isUnlimited(slab disk.Slab) bool {
	return slab.Count == disk.Undefined || slab.Block == disk.Undefined
}

func wholeBox(shape []int64) []disk.Slab {
	box := make([]disk.Slab, len(shape))
	for axis, length := range shape {
		box[axis] = disk.Slab{Count: 1, Block: length}
	}
	return box
}

// reach lengthens the axes of shape that may grow until they hold a selection.
func reach(shape []int64, stored disk.Selection, unlimitedPicks int64, mayGrow func(axis int) bool) {
	for _, box := range append([][]disk.Slab{stored.Regular}, stored.Boxes...) {
		for axis, slab := range box[:min(len(box), len(shape))] {
			if s, ok := spanOf(slab, unlimitedPicks); ok && mayGrow(axis) {
				shape[axis] = max(shape[axis], s.end())
			}
		}
	}
}

// newSelection lays a stored selection over an array. It fails if that does not fit.
func newSelection(stored disk.Selection, shape []int64, unlimitedPicks int64) (*selection, bool) {
	boxes := stored.Boxes
	switch {
	case stored.All:
		boxes = [][]disk.Slab{wholeBox(shape)}
	case stored.Regular != nil:
		boxes = [][]disk.Slab{stored.Regular}
	case len(boxes) == 0:
		return &selection{}, true
	}
	if len(boxes[0]) != len(shape) {
		return nil, false
	}
	return nest(boxes, shape, 0, unlimitedPicks)
}

// nest selects boxes from an axis on. Those that share a slab along it are adjacent.
func nest(boxes [][]disk.Slab, shape []int64, axis int, unlimitedPicks int64) (*selection, bool) {
	if axis == len(shape) {
		return oneItem, len(boxes) == 1
	}
	s, end := &selection{}, int64(0)
	s.pitch, _ = disk.Product(shape[axis+1:]...)
	for len(boxes) > 0 {
		slab := boxes[0][axis]
		n := slices.IndexFunc(boxes, func(box []disk.Slab) bool { return box[axis] != slab })
		if n < 0 {
			n = len(boxes)
		}
		next, ok := spanOf(slab, unlimitedPicks)
		if !ok || next.start < end || next.end() > shape[axis] {
			return nil, false
		}
		if next.inner, ok = nest(boxes[:n], shape, axis+1, unlimitedPicks); !ok {
			return nil, false
		}
		next.before, end, boxes = s.count, next.end(), boxes[n:]
		s.count += next.picks * next.inner.count
		s.spans = append(s.spans, next)
	}
	return s, true
}

// locate returns the position of the item of a rank, and how many selected
// items lie side by side from there on.
func (s *selection) locate(rank int64) (position, run int64) {
	if s == oneItem {
		return 0, 1
	}
	p := &s.spans[sort.Search(len(s.spans), func(i int) bool { return s.spans[i].before > rank })-1]
	rank -= p.before
	pick := rank / p.inner.count
	position, run = p.inner.locate(rank % p.inner.count)
	if p.inner.count == s.pitch {
		run = min(p.block-pick%p.block, p.picks-pick)*s.pitch - position
	}
	return p.coordinate(pick)*s.pitch + position, run
}

// rank counts the selected items before a position.
func (s *selection) rank(position int64) int64 {
	if s == oneItem {
		return min(position, 1)
	}
	coordinate := position / s.pitch
	i := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].end() > coordinate })
	if i == len(s.spans) {
		return s.count
	}
	p := &s.spans[i]
	picks := p.picksBefore(coordinate)
	rank := p.before + picks*p.inner.count
	if p.coordinate(picks) == coordinate {
		rank += p.inner.rank(position % s.pitch)
	}
	return rank
}
