package b2frame

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// The b2nd metalayer makes a frame an array (README_B2ND_METALAYER.rst). That of
// its forerunner Caterva, and so of ironArray, ends after the block's shape:
//
//	an array's tag, a version, ndim
//	shape (int64), a chunk's shape (int32), a block's shape (int32)
//	0 for NumPy's spelling, and the dtype as a str32
//
// Chunks are in C order, as are a chunk's blocks and a block's items. A chunk
// is padded to whole blocks.
const maxAxes = 16

// arrayLayer returns the metalayer that gives the frame a shape, or nil.
func (f *Frame) arrayLayer() []byte {
	if content := f.Layer("b2nd"); content != nil {
		return content
	}
	return f.Layer("caterva")
}

// arrayGrid describes a frame that has an arrayLayer.
func (f *Frame) arrayGrid() (tiles.Grid, error) {
	g := gridOf(f.src)
	c := cursorAt(f.arrayLayer(), 2)
	axes := c.bigEndian(1)
	g.Shape, g.Tile, g.Block = c.lengths(axes, tagInt64), c.lengths(axes, tagInt32), c.lengths(axes, tagInt32)
	var descr []byte
	if len(c.data) > 0 {
		c.take(1)
		descr = c.take(c.number(tagStr32))
	}
	if !c.bad && axes > maxAxes {
		return g, source.Unsupportedf(f.src, "%d axes is past the limit of %d", axes, maxAxes)
	} else if c.bad {
		return g, source.Damagedf(f.src, fixedHeaderLen, "the metalayer with the array's shape is damaged")
	}
	var err error
	if g.Type, err = f.itemType(string(descr)); err != nil {
		return g, fmt.Errorf("%s: %w", f.src.Name(), err)
	}
	if slices.Contains(g.Shape, 0) { // An empty array's chunks may be empty too.
		for i := range g.Tile {
			g.Tile[i], g.Block[i] = max(g.Tile[i], 1), max(g.Block[i], 1)
		}
	} else if !f.fits(g) {
		return g, source.Damagedf(f.src, fixedHeaderLen, "shape %v with chunks %v, blocks %v and items of %d bytes does not fit %d chunks of %d bytes",
			g.Shape, g.Tile, g.Block, g.Type.Size, f.chunks, f.chunkSize)
	}
	f.blockShape, g.Chunks = g.Block, g.Tile
	g.Open = func(ctx context.Context, at []int64) (tiles.Tile, error) {
		i := int64(0)
		for axis, n := range g.Shape {
			i = i*shapes.Pieces(n, g.Tile[axis]) + at[axis]
		}
		chunk, err := f.chunk(ctx, i, f.chunkSize)
		if err != nil {
			return tiles.Tile{}, err
		}
		return tileOf(f.name(), i, chunk, g.Type.Size, 0), nil
	}
	return g, nil
}

// fits reports whether the frame's chunks are as many and as long as g says.
func (f *Frame) fits(g tiles.Grid) bool {
	// Floats cannot overflow, and are exact for every product that can fit.
	chunks, chunkSize := 1.0, float64(g.Type.Size)
	for i, n := range g.Shape {
		if g.Tile[i] == 0 || g.Block[i] == 0 {
			return false
		}
		chunks *= float64(shapes.Pieces(n, g.Tile[i]))
		chunkSize *= float64(shapes.Pieces(g.Tile[i], g.Block[i]) * g.Block[i])
	}
	return chunks == float64(f.chunks) && chunkSize == float64(f.chunkSize) && chunkSize > 0 && chunkSize <= math.MaxInt32
}

func gridOf(src source.Source) tiles.Grid {
	return tiles.Grid{Name: src.Name(), Traits: source.DecodedFrom(src, "Blosc chunks")}
}

// tileOf serves chunk i in pages of the given size, or in its grid's blocks if
// that is 0. It pads a chunk that is shorter than its tile.
func tileOf(name string, i int64, chunk *codec.BloscChunk, itemSize, pageSize int) tiles.Tile {
	if chunk.Fill != nil && itemSize%len(chunk.Fill) == 0 {
		item := make([]byte, itemSize)
		codec.Repeat(item, chunk.Fill)
		return tiles.Tile{Fill: item}
	}
	if plain := chunk.Plain(); plain != nil {
		return tiles.Tile{Stored: plain}
	}
	return tiles.Tile{PageSize: pageSize, Decode: func(ctx context.Context, part int, dst []byte) error {
		off := min(part*cmp.Or(pageSize, len(dst)), chunk.Size)
		n := min(len(dst), chunk.Size-off)
		clear(dst[n:])
		return inChunk(name, i, chunk.DecodeAt(ctx, dst[:n], off))
	}}
}
