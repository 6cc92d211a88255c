package hdf5

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
)

// drawSlabs returns a regular selection, a shape that holds it, and its positions.
func drawSlabs(t *rapid.T) (slabs []disk.Slab, shape, positions []int64) {
	draw := func(least, most int64) int64 { return rapid.Int64Range(least, most).Draw(t, "n") }
	positions = []int64{0}
	for range draw(1, 3) {
		slab := disk.Slab{Start: draw(0, 2), Count: draw(1, 3), Block: draw(1, 3)}
		slab.Stride = slab.Block + draw(0, 2)
		length := slab.Start + (slab.Count-1)*slab.Stride + slab.Block + draw(0, 1)
		var deeper []int64
		for _, outer := range positions {
			for i := range slab.Count * slab.Block {
				deeper = append(deeper, outer*length+slab.Start+i/slab.Block*slab.Stride+i%slab.Block)
			}
		}
		slabs, shape, positions = append(slabs, slab), append(shape, length), deeper
	}
	return slabs, shape, positions
}

func TestSelectionAgreesWithAListOfPositions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slabs, shape, positions := drawSlabs(t)
		s, ok := newSelection(disk.Selection{Regular: slabs}, shape, 0)
		if !ok || s.count != int64(len(positions)) {
			t.Fatalf("%v in %v gives %+v", slabs, shape, s)
		}
		next := int64(0)
		for rank, want := range positions {
			if got, run := s.locate(int64(rank)); got != want || positions[rank+int(run)-1] != want+run-1 {
				t.Fatalf("rank %d is a run of %d at %d; positions are %v", rank, run, got, positions)
			}
			for ; next <= want; next++ {
				if got := s.rank(next); got != int64(rank) {
					t.Fatalf("position %d has rank %d, want %d", next, got, rank)
				}
			}
		}
	})
}

func TestSelectionThatDoesNotFitIsRefused(t *testing.T) {
	box := func(start, block int64) []disk.Slab { return []disk.Slab{{Start: start, Count: 1, Block: block}} }
	for name, stored := range map[string]disk.Selection{
		"past the end":        {Regular: box(8, 3)},
		"another rank":        {Regular: append(box(0, 1), box(0, 1)...)},
		"blocks that overlap": {Regular: []disk.Slab{{Stride: 1, Count: 2, Block: 2}}},
		"overflow":            {Regular: []disk.Slab{{Stride: 1 << 60, Count: 17, Block: 1}}},
		"boxes out of order":  {Boxes: [][]disk.Slab{box(5, 1), box(2, 1)}},
		"the same box twice":  {Boxes: [][]disk.Slab{box(5, 1), box(5, 1)}},
	} {
		if _, ok := newSelection(stored, []int64{10}, 0); ok {
			t.Errorf("%s is accepted", name)
		}
	}
}
