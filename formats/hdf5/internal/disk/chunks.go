package disk

import (
	"cmp"
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/filter"
)

// A Chunk is where one chunk is stored.
type Chunk struct {
	// Address is Undefined for a chunk that was never written.
	Address, Size int64
	// Skipped has a bit for each filter that was not applied to it.
	Skipped uint32
}

var unwritten = Chunk{Address: Undefined}

// Chunks is the grid of a chunked dataset, and its index.
type Chunks struct {
	Shape []int64
	// Size is the bytes of a decoded chunk.
	Size    int64
	Filters filter.Pipeline

	file       *File
	space      Space
	plainEdges bool // chunks that reach past the dataset are not filtered
	index      int64
	find       func(ctx context.Context, at []int64) (Chunk, error)
	walk       func(ctx context.Context, visit func(at []int64) error) error // set for a tree
}

// Find returns the chunk at a position of the grid.
func (c *Chunks) Find(ctx context.Context, at []int64) (Chunk, error) {
	if c.index == Undefined {
		return unwritten, nil
	}
	chunk, err := c.find(ctx, at)
	for axis := 0; c.plainEdges && axis < len(at); axis++ {
		if (at[axis]+1)*c.Shape[axis] > c.space.Shape[axis] {
			chunk.Skipped = ^uint32(0)
		}
	}
	return chunk, err
}

// setChunks takes the lengths of a layout message, whose last is the item's size.
func (d *Dataset) setChunks(r *reader, lengths []int64) *Chunks {
	c := &Chunks{file: r.file, space: d.Space}
	c.Size, _ = Product(lengths...)
	if rank := len(d.Shape); len(lengths) != rank+1 || c.Size == 0 || lengths[rank] != int64(d.Type.Size) {
		r.failf("has chunks of %v, which do not fit its dataset", lengths)
	} else {
		c.Shape = lengths[:rank]
	}
	d.Chunks = c
	return c
}

// The layout of chunks:
//
//	version 3                  from version 4
//	1  n                       1  flags: bit 0, edges are not filtered; bit 1, a single chunk is
//	O  version 1 B-tree        1  n
//	   n lengths, 4 each       1  width of a length, then n lengths
//	                           1  kind of index, then its parameters
//	                           O  index
func (d *Dataset) readChunks(r *reader, version int) {
	const single, implicit, fixedArray, extensibleArray, btree = 1, 2, 3, 4, 5
	if version == 3 {
		count, index := r.byte(), r.address()
		d.setChunks(r, r.numbers(count, 4)).useBTree1(index)
		return
	}
	flags, count, width := r.byte(), r.byte(), r.byte()
	c := d.setChunks(r, r.numbers(count, width))
	c.plainEdges = flags&1 != 0
	switch kind := r.byte(); kind {
	case single:
		c.useSingle(r, flags&2 != 0)
	case implicit:
		c.useArray(r, c.implicitEntry)
	case fixedArray:
		r.skip(1)
		c.useArray(r, c.fixedEntry)
	case extensibleArray:
		r.skip(5)
		c.useArray(r, c.extensibleEntry)
	case btree:
		r.skip(6)
		c.find, c.walk = c.findInBTree2, c.walkBTree2
	default:
		r.refusef("has the unknown chunk index %d", kind)
	}
	c.index = r.address()
}

func (c *Chunks) useBTree1(index int64) {
	c.index, c.walk = index, c.walkBTree1
	c.find = func(ctx context.Context, at []int64) (Chunk, error) {
		start := make([]int64, len(at))
		for axis := range at {
			start[axis] = at[axis] * c.Shape[axis]
		}
		return c.file.btree1Chunk(ctx, index, start)
	}
}

func (c *Chunks) useSingle(r *reader, filtered bool) {
	size, skipped := c.Size, uint32(0)
	if filtered {
		size, skipped = r.length(), uint32(r.uint32())
	}
	for axis, length := range c.Shape {
		if c.space.Shape[axis] > length {
			r.failf("has a single chunk that does not cover its dataset")
		}
	}
	c.find = func(context.Context, []int64) (Chunk, error) { return Chunk{c.index, size, skipped}, nil }
}

// useArray numbers chunks in C order over the maximum shape, with an unlimited
// axis moved to the front.
func (c *Chunks) useArray(r *reader, entry func(ctx context.Context, number int64) (Chunk, error)) {
	steps, step := make([]int64, len(c.Shape)), int64(1)
	unlimited := slices.Index(c.space.maxShape, Undefined)
	grow := func(axis int, length int64) {
		var ok bool
		steps[axis] = step
		if step, ok = Product(step, (length+c.Shape[axis]-1)/c.Shape[axis]); !ok || length == Undefined {
			r.refusef("has more chunks than its index can number")
		}
	}
	for axis := len(steps) - 1; axis >= 0; axis-- {
		if axis != unlimited {
			grow(axis, c.space.maxShape[axis])
		}
	}
	if unlimited >= 0 && r.err == nil {
		grow(unlimited, c.space.Shape[unlimited])
	}
	c.find = func(ctx context.Context, at []int64) (Chunk, error) {
		var number int64
		for axis, step := range steps {
			number += at[axis] * step
		}
		return entry(ctx, number)
	}
}

func (c *Chunks) implicitEntry(_ context.Context, number int64) (Chunk, error) {
	offset, ok := Product(number, c.Size)
	if !ok {
		return unwritten, c.file.damagedf(c.index, "chunk %d lies beyond any file", number)
	}
	return Chunk{Address: c.index + offset, Size: c.Size}, nil
}

// A record is an entry, then the chunk's position, 8 bytes for each axis.
func (c *Chunks) findInBTree2(ctx context.Context, at []int64) (Chunk, error) {
	tree := c.file.btree2(ctx, c.index)
	entrySize := tree.recordSize - 8*len(at)
	record, err := tree.find(ctx, func(r *reader) int { return r.seek(entrySize).comparePosition(at) })
	if record == nil {
		return unwritten, err
	}
	return c.readEntry(record, entrySize)
}

// readEntry reads an address, and where the dataset has filters, the chunk's
// size and its filter mask (4).
func (c *Chunks) readEntry(r *reader, entrySize int) (Chunk, error) {
	chunk := Chunk{Address: r.address(), Size: c.Size}
	if rest := entrySize - c.file.offsetSize; rest != 0 {
		chunk.Size, chunk.Skipped = r.number(rest-4), uint32(r.uint32())
	}
	return chunk, r.err
}

// comparePosition reads 8 bytes for each axis, and compares them to at.
func (r *reader) comparePosition(at []int64) int {
	for _, want := range at {
		if order := cmp.Compare(r.uint(8), uint64(want)); order != 0 {
			return order
		}
	}
	return 0
}
