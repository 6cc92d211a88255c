package b2frame

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Decode fills dst with the items of a contiguous frame, in C order and
// in their stored byte order. HDF5's Blosc2 filter stores each chunk so.
func Decode(dst, stored []byte) error {
	ctx := context.Background() // It reads only memory.
	f, err := Open(ctx, nil, source.Bytes("Blosc2 frame", stored), nil)
	if err != nil {
		return err
	}
	g, err := f.Grid(ctx)
	if err != nil {
		return err
	}
	size := float64(g.Type.Size)
	for _, n := range g.Shape {
		size *= float64(n)
	}
	switch {
	case size != float64(len(dst)):
		return source.Damagedf(f.src, 0, "it holds %.0f bytes where %d are expected", size, len(dst))
	case len(dst) == 0:
		return nil
	case len(g.Shape) < 2 && f.chunks == 1 || f.blockShape == nil:
		starts, err := f.chunkStarts(ctx)
		if err != nil {
			return err
		}
		return f.decodeAcross(ctx, dst, 0, starts)
	}
	return f.assemble(ctx, dst, g)
}

// assemble decodes each block that holds items of the array, and puts it in its place.
func (f *Frame) assemble(ctx context.Context, dst []byte, g tiles.Grid) error {
	blockSize := g.Type.Size * int(shapes.Product(g.Block))
	block := scratch.New(blockSize)
	defer block.Release()
	chunkAt, start, lengths := make([]int64, len(g.Shape)), make([]int64, len(g.Shape)), make([]int64, len(g.Shape))
	for i := range f.chunks {
		chunk, err := f.chunk(ctx, i, f.chunkSize)
		if err != nil {
			return err
		}
		blockAt := make([]int64, len(g.Shape))
		for off := 0; off < chunk.Size; off += blockSize {
			for axis, n := range g.Shape {
				start[axis] = chunkAt[axis] + blockAt[axis]
				lengths[axis] = min(g.Block[axis], g.Tile[axis]-blockAt[axis], n-start[axis])
			}
			if slices.Min(lengths) > 0 {
				if err := chunk.DecodeAt(ctx, block.Bytes, off); err != nil {
					return inChunk(f.name(), i, err)
				}
				paste(dst, block.Bytes, g.Shape, g.Block, start, lengths)
			}
			advance(blockAt, g.Block, g.Tile)
		}
		advance(chunkAt, g.Tile, g.Shape)
	}
	return nil
}

// advance moves a corner one step on in C order.
func advance(corner, step, shape []int64) {
	for axis := len(corner) - 1; axis >= 0; axis-- {
		if corner[axis] += step[axis]; corner[axis] < shape[axis] {
			return
		}
		corner[axis] = 0
	}
}

// paste copies a box of the given lengths from the start of src to start in dst.
func paste(dst, src []byte, dstShape, srcShape, start, lengths []int64) {
	dstStep, srcStep := int64(len(dst))/dstShape[0], int64(len(src))/srcShape[0]
	if dst = dst[start[0]*dstStep:]; len(lengths) == 1 {
		copy(dst, src[:lengths[0]*srcStep])
		return
	}
	for i := range lengths[0] {
		paste(dst[i*dstStep:][:dstStep], src[i*srcStep:][:srcStep], dstShape[1:], srcShape[1:], start[1:], lengths[1:])
	}
}
