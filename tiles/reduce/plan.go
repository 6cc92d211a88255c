package reduce

import (
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/tiles"
)

// Every reduction is a binning: item i of the result is made from the items
// i*block to (i+1)*block of the input, along each axis. The work is cut so:
//
//	tile   a box of the result, which the cache keeps
//	cell   a box of a tile, with one buffer of accumulators
//	piece  a box of the input, read at once: a cell's bins whole, or a part of each
//	run    pieces of a cell in a row, which one core adds up apart from the others
//
// Pieces are whole blocks of the source wherever the bins allow, so that each is
// decoded once. No length depends on the cache or the cores, so no sum does.

// Tests lower these limits, so that small arrays take the paths of large ones.
var (
	// A piece grows to pieceItems, unless it is a decoded block of blockItems, which is used where it lies.
	pieceItems, blockItems int64 = 256 << 10, 32 << 10
	// maxCellItems bounds a buffer of accumulators, and maxRowItems what is folded in one call.
	maxCellItems, maxRowItems int64 = 8 << 20, 1 << 20
	// A tile grows until it has tileItems, or is made from tileInput items.
	tileItems, tileInput int64 = 128 << 10, 32 << 20
	// A run has at least runItems, and runDepth for each accumulator, which pay for merging it.
	runItems, runDepth int64 = 4 << 20, 32
)

const (
	// storedDepth is how many stored pieces share one pass over their accumulators.
	storedDepth = 8
	// maxBlocksAcross is how many blocks a cell may span so that it ends where one does.
	maxBlocksAcross = 4
)

type plan struct {
	block, shape []int64 // of a bin, and of the result
	tiles, cells tiles.Lattice
	// depths cuts a bin into pieces. Where one is shorter than the bin, a cell is one bin long.
	depths tiles.Lattice
}

// cut chooses the lengths for an input.
func (p *plan) cut(input *tiles.Array) {
	n, grain := len(p.shape), input.Grain()
	stored := shapes.Product(grain.Lengths) == 1
	if shapes.Product(grain.Lengths) < blockItems {
		for i := n - 1; i >= 0; i-- {
			grain.Grow(i, pieceItems/shapes.Product(grain.Lengths), p.shape[i]*p.block[i])
		}
	}
	if n > 0 {
		grain.Lengths[n-1] = min(grain.Lengths[n-1], maxRowItems)
	}
	p.cells = tiles.Lattice{Lengths: make([]int64, n), Skip: make([]int64, n)}
	p.depths = tiles.Lattice{Lengths: make([]int64, n), Skip: make([]int64, n)}
	for i, length := range grain.Lengths {
		cell, depth := &p.cells.Lengths[i], &p.depths.Lengths[i]
		switch bin := max(p.block[i], 1); {
		case bin == 1:
			*cell, *depth, p.cells.Skip[i] = length, 1, grain.Skip[i]
		case p.shape[i] == 1:
			*cell, *depth, p.depths.Skip[i] = 1, length, grain.Skip[i]
		case bin > length:
			*cell, *depth = 1, length
		case bin/gcd(bin, length) <= maxBlocksAcross && !stored:
			*cell, *depth = length/gcd(bin, length), bin
		default:
			*cell, *depth = length/bin, bin
		}
	}
	tiles.Shrink(p.cells.Lengths, maxCellItems)
	for i := n - 1; i >= 0; i-- {
		p.cells.Skip[i] %= p.cells.Lengths[i]
		if stored && i < n-1 && p.depths.Lengths[i] < p.block[i] {
			p.depths.Grow(i, storedDepth, p.block[i])
			stored = false
		}
	}
	p.tiles = tiles.Lattice{Lengths: slices.Clone(p.cells.Lengths), Skip: p.cells.Skip}
	for i := n - 1; i >= 0; i-- {
		items := min(tileItems, tileInput/max(shapes.Product(p.block), 1))
		p.tiles.Grow(i, items/shapes.Product(p.tiles.Lengths), p.shape[i])
	}
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// A cutting is the boxes of a lattice inside a box, numbered in C order.
type cutting struct {
	tiles.Lattice
	inside        tiles.Box
	first, counts []int64
}

func cutBox(l tiles.Lattice, box tiles.Box) cutting {
	c := cutting{l, box, make([]int64, len(l.Lengths)), make([]int64, len(l.Lengths))}
	for i, length := range l.Lengths {
		if c.first[i] = (box.Start[i] + l.Skip[i]) / length; box.Shape[i] > 0 {
			c.counts[i] = (box.Start[i]+box.Shape[i]-1+l.Skip[i])/length - c.first[i] + 1
		}
	}
	return c
}

func (c cutting) count() int64 { return shapes.Product(c.counts) }

func (c cutting) box(number int64) tiles.Box {
	box := tiles.Box{Start: shapes.Position(number, c.counts), Shape: make([]int64, len(c.counts))}
	for i, at := range box.Start {
		start := (c.first[i]+at)*c.Lengths[i] - c.Skip[i]
		box.Start[i] = max(start, c.inside.Start[i])
		box.Shape[i] = min(start+c.Lengths[i], c.inside.Start[i]+c.inside.Shape[i]) - box.Start[i]
	}
	return box
}

// piece returns the box of the input that holds one part of each of a cell's bins.
func (p *plan) piece(cell, part tiles.Box) tiles.Box {
	box := tiles.Box{Start: make([]int64, len(p.block)), Shape: make([]int64, len(p.block))}
	for i, bin := range p.block {
		box.Start[i], box.Shape[i] = cell.Start[i]*bin+part.Start[i], cell.Shape[i]*part.Shape[i]
	}
	return box
}
