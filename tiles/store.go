package tiles

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A store is items as they are kept: cut into tiles, and those into blocks.
// A strided array is one tile of one block.
type store struct {
	name   string
	traits source.Traits
	item   int64
	shape  []int64
	axes   []storeAxis

	// Where a strided array lies.
	src    source.Source
	origin int64

	// How to get the tiles of any other.
	open      func(ctx context.Context, at []int64) (Tile, error)
	rt        *resources.Runtime
	owner     cache.Owner
	blockSize int64
	// served counts the bytes that reads have asked for.
	served atomic.Int64
}

// A storeAxis says how one index leads to a tile, a block in it and an offset in that.
type storeAxis struct {
	tile, block int64 // lengths
	// What one step adds to the number of a tile, to that of a block, and to the offset.
	tileStride, blockStride, stride int64
}

// Plain returns the array that src holds from its start, in C order. src may
// be cut short: the reads past the cut are damage.
func Plain(src source.Source, t dtype.Type, shape []int64) (*Array, error) {
	return Strided(nil, src, t, shape, stridesOf(shape, int64(t.Size)), 0)
}

// Exact is Plain for a container that also states the array's length in bytes,
// which is the size of src. It is damage if the two disagree.
func Exact(src source.Source, t dtype.Type, shape []int64) (*Array, error) {
	if size, err := sizeOf(shape, t.Size); err == nil && size != src.Size() {
		return nil, fault.Damagedf("%s: shape %v of %.80s takes %d bytes, but %d are stored", src.Name(), shape, t, size, src.Size())
	}
	return Plain(src, t, shape)
}

// Strided returns the array whose first item is at offset in src, and whose
// next one along each axis is a stride further, in bytes. A stride may be zero
// or negative. Long runs stay lent from src.
func Strided(rt *resources.Runtime, src source.Source, t dtype.Type, shape, strides []int64, offset int64) (*Array, error) {
	size, err := sizeOf(shape, t.Size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", src.Name(), err)
	}
	if len(strides) != len(shape) || size > 0 && !addressable(shape, strides, offset) {
		return nil, source.Damagedf(src, offset, "strides %v do not fit shape %v", strides, shape)
	}
	s := stridedStore(src, int64(t.Size), slices.Clone(shape), strides, offset)
	s.rt = rt
	return newArray(s, t, nil)
}

// addressable reports whether every item's offset is neither negative nor absurd.
func addressable(shape, strides []int64, offset int64) bool {
	low, high := offset, offset
	for i, n := range shape {
		if n == 1 {
			continue
		}
		if limit := maxSize / (n - 1); strides[i] > limit || strides[i] < -limit {
			return false
		}
		reach := (n - 1) * strides[i]
		low, high = low+min(reach, 0), high+max(reach, 0)
		if low < 0 || high > maxSize {
			return false
		}
	}
	return offset >= 0 && offset <= maxSize
}

func stridedStore(src source.Source, item int64, shape, strides []int64, origin int64) *store {
	s := &store{name: src.Name(), traits: source.TraitsOf(src), item: item, shape: shape, src: src, origin: origin}
	s.traits.Sequential = false
	for i, n := range shape {
		s.axes = append(s.axes, storeAxis{tile: max(n, 1), block: max(n, 1), stride: strides[i]})
	}
	return s
}

// A Grid describes an array that is stored as equal tiles.
type Grid struct {
	// Name tells a person which array this is.
	Name string
	// Traits.Decoded says why tiles need decoding, and is empty if none does.
	// Traits.Remote makes many tiles load at once.
	Traits source.Traits
	Type   dtype.Type
	Shape  []int64
	// Tile is the shape of a tile. Those at an edge are stored at full size.
	Tile []int64
	// Chunks is what Array.Chunks returns: nil if the tiles are not the user's concern.
	Chunks []int64
	// Block, if set, cuts each tile into blocks of this shape, numbered in C
	// order and each of full size. Only those that a read needs are decoded.
	Block []int64
	// Open describes the tile at a position in the grid, and decodes no
	// payload. It is called concurrently, and its results are cached.
	Open func(ctx context.Context, at []int64) (Tile, error)
}

// A Tile says how to get one tile's items, which are of the stored type and in
// C order. One of Fill, Stored and Decode is set; with none the tile is zeros.
// A Tile outlives its decoding, so it must hold on to no payload.
type Tile struct {
	// Fill is the one item that the whole tile repeats.
	Fill []byte
	// Stored is the tile uncompressed, block after block if it has them.
	Stored source.Source
	// Decode overwrites all of dst with one block, which is 0 where a tile has
	// no blocks. It is called concurrently, under fault.Guard.
	Decode func(ctx context.Context, block int, dst []byte) error
	// PageSize, in a grid with no Block, cuts this tile's bytes into runs of
	// that length, the last one shorter. Decode is then asked for single runs.
	PageSize int
	// Scratch is about how much memory Decode needs beside dst, if that is more than dst.
	Scratch int64
}

// Tiled returns the array that g describes. It opens no tile.
func Tiled(rt *resources.Runtime, g Grid) (*Array, error) {
	s, err := tiledStore(rt, g)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", g.Name, err)
	}
	var chunks []int64
	if g.Chunks != nil {
		if chunks, err = partShape(g.Chunks, g.Shape, 1); err != nil {
			return nil, fmt.Errorf("%s: %w", g.Name, err)
		}
	}
	return newArray(s, g.Type, chunks)
}

func tiledStore(rt *resources.Runtime, g Grid) (*store, error) {
	if _, err := sizeOf(g.Shape, g.Type.Size); err != nil {
		return nil, err
	}
	tile, err := partShape(g.Tile, g.Shape, g.Type.Size)
	if err != nil {
		return nil, err
	}
	block := tile
	if g.Block != nil {
		if block, err = partShape(g.Block, g.Shape, g.Type.Size); err != nil {
			return nil, err
		}
	}
	item := int64(g.Type.Size)
	s := &store{
		name: g.Name, traits: g.Traits, item: item, shape: slices.Clone(g.Shape),
		open: g.Open, rt: rt, owner: cache.NewOwner(), blockSize: shapes.Product(block) * item,
	}
	s.traits.Sequential = false
	tiles, blocks, items := stridesOf(countsOf(g.Shape, tile), 1), stridesOf(countsOf(tile, block), 1), stridesOf(block, item)
	for i := range g.Shape {
		s.axes = append(s.axes, storeAxis{tile[i], block[i], tiles[i], blocks[i], items[i]})
	}
	return s, nil
}

// partShape checks the shape of a tile, block or chunk, and returns a copy.
// Writers give an empty array empty chunks; those lengths become 1.
func partShape(part, shape []int64, item int) ([]int64, error) {
	if len(part) != len(shape) || slices.Contains(part, 0) && !slices.Contains(shape, 0) {
		return nil, fault.Damagedf("chunks of %v do not fit shape %v", part, shape)
	}
	if _, err := sizeOf(part, item); err != nil {
		return nil, fmt.Errorf("chunks: %w", err)
	}
	lengths := make([]int64, len(part))
	for i, n := range part {
		lengths[i] = max(n, 1)
	}
	return lengths, nil
}
