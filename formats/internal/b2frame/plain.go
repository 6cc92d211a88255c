package b2frame

import (
	"context"
	"sort"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	// varyingTile is about the unit of decoding where chunks vary.
	varyingTile = 1 << 20
	// maxVaryingChunks bounds a frame whose every chunk must be opened to find a byte.
	maxVaryingChunks = 1 << 20
)

// plainGrid describes a frame with no shape: its chunks, end to end.
func (f *Frame) plainGrid(ctx context.Context) (tiles.Grid, error) {
	if f.chunkSize <= 0 || f.size == 0 {
		return f.varyingGrid(ctx)
	}
	g := vector(f.src, f.typeSize, f.size, f.chunkSize)
	g.Open = func(ctx context.Context, at []int64) (tiles.Tile, error) {
		i := at[0]
		chunk, err := f.chunk(ctx, i, min(f.chunkSize, f.size-i*f.chunkSize))
		if err != nil {
			return tiles.Tile{}, err
		}
		return tileOf(f.name(), i, chunk, g.Type.Size, chunk.PageSize()), nil
	}
	return g, nil
}

// vector describes one axis, from sizes in bytes. Items that chunks would cut are shown as bytes.
func vector(src source.Source, itemSize, size, chunkSize int64) tiles.Grid {
	g := gridOf(src)
	if size%itemSize != 0 || chunkSize%itemSize != 0 {
		itemSize = 1
	}
	g.Type, g.Shape, g.Tile = untyped(itemSize), []int64{size / itemSize}, []int64{max(chunkSize/itemSize, 1)}
	g.Chunks = g.Tile
	return g
}

// varyingGrid lays tiles of one length over chunks of any.
func (f *Frame) varyingGrid(ctx context.Context) (tiles.Grid, error) {
	starts, err := f.chunkStarts(ctx)
	if err != nil {
		return tiles.Grid{}, err
	}
	tileSize := shapes.Pieces(varyingTile, f.typeSize) * f.typeSize
	g := vector(f.src, f.typeSize, f.size, tileSize)
	g.Chunks = nil
	g.Open = func(_ context.Context, at []int64) (tiles.Tile, error) {
		off := at[0] * tileSize
		return tiles.Tile{Decode: func(ctx context.Context, _ int, dst []byte) error { return f.decodeAcross(ctx, dst, off, starts) }}, nil
	}
	return g, nil
}

// chunkStarts returns where each chunk's bytes start, and then the size.
func (f *Frame) chunkStarts(ctx context.Context) ([]int64, error) {
	if f.chunks > maxVaryingChunks {
		return nil, source.Unsupportedf(f.src, "%d chunks of varying length are past the limit of %d", f.chunks, maxVaryingChunks)
	}
	starts := []int64{0}
	for i := range f.chunks {
		size := int64(anySize)
		if f.chunkSize > 0 { // A special chunk has no header to give its size.
			size = min(f.chunkSize, f.size-starts[i])
		}
		chunk, err := f.chunk(ctx, i, size)
		if err != nil {
			return nil, err
		}
		starts = append(starts, starts[i]+int64(chunk.Size))
	}
	if total := starts[f.chunks]; total != f.size {
		return nil, source.Damagedf(f.src, 29, "the chunks hold %d bytes where the header has %d", total, f.size)
	}
	return starts, nil
}

func (f *Frame) decodeAcross(ctx context.Context, dst []byte, off int64, starts []int64) error {
	i := int64(sort.Search(int(f.chunks), func(i int) bool { return starts[i+1] > off }))
	for ; len(dst) > 0 && i < f.chunks; i++ {
		chunk, err := f.chunk(ctx, i, starts[i+1]-starts[i])
		if err != nil {
			return err
		}
		n := min(int64(len(dst)), starts[i+1]-off)
		if err := chunk.DecodeAt(ctx, dst[:n], int(off-starts[i])); err != nil {
			return inChunk(f.name(), i, err)
		}
		dst, off = dst[n:], off+n
	}
	clear(dst)
	return nil
}

// BareGrid describes a file that is one chunk, with no frame around it.
func BareGrid(ctx context.Context, src source.Source) (tiles.Grid, error) {
	chunk, err := codec.OpenBlosc(ctx, src, codec.BloscContext{})
	if err != nil {
		return tiles.Grid{}, inChunk(src.Name(), 0, err)
	}
	if int64(chunk.StoredSize) != src.Size() {
		return tiles.Grid{}, source.Unsupportedf(src, "it is neither a Blosc2 frame nor one Blosc chunk")
	}
	g := vector(src, int64(chunk.TypeSize), int64(chunk.Size), int64(chunk.Size))
	g.Open = func(context.Context, []int64) (tiles.Tile, error) {
		return tileOf(src.Name(), 0, chunk, g.Type.Size, chunk.PageSize()), nil
	}
	return g, nil
}
