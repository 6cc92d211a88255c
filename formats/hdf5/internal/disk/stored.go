package disk

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
)

// EachStored visits the position of every chunk of the grid that was written.
func (c *Chunks) EachStored(ctx context.Context, visit func(at []int64) error) error {
	if c.index == Undefined || slices.Contains(c.space.Shape, 0) {
		return nil
	}
	inGrid := func(at []int64) error {
		for axis, i := range at {
			if i >= shapes.Pieces(c.space.Shape[axis], c.Shape[axis]) {
				return nil
			}
		}
		return visit(at)
	}
	if c.walk != nil {
		return c.walk(ctx, inGrid)
	}
	return c.askForEach(ctx, make([]int64, len(c.Shape)), 0, visit)
}

// askForEach serves the indexes that have a place for every chunk.
func (c *Chunks) askForEach(ctx context.Context, at []int64, axis int, visit func(at []int64) error) error {
	if axis == len(at) {
		chunk, err := c.find(ctx, at)
		if err != nil || chunk.Address == Undefined {
			return err
		}
		return visit(slices.Clone(at))
	}
	for at[axis] = range shapes.Pieces(c.space.Shape[axis], c.Shape[axis]) {
		if err := c.askForEach(ctx, at, axis+1, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *Chunks) walkBTree1(ctx context.Context, visit func(at []int64) error) error {
	rank := len(c.Shape)
	return c.file.walkTree1(ctx, c.index, chunkTree, anyLevel, chunkKeySize(rank), newVisits(c.file), func(leaf node1, i int) error {
		leaf.key(i).skip(8)
		at := leaf.numbers(rank, 8)
		for axis := range at {
			at[axis] /= c.Shape[axis]
		}
		return visit(at)
	})
}

func (c *Chunks) walkBTree2(ctx context.Context, visit func(at []int64) error) error {
	tree, rank := c.file.btree2(ctx, c.index), len(c.Shape)
	return tree.walk(ctx, func(record *reader) error {
		if at := record.seek(tree.recordSize-8*rank).numbers(rank, 8); record.err == nil {
			return visit(at)
		}
		return record.err
	})
}
