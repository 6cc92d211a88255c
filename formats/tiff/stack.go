package tiff

import (
	"context"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// stack joins pages of one shape and type, however each is stored.
func stack(env *formats.Env, pages []*page) (*tiles.Array, error) {
	first := pages[0]
	if first.Size() > math.MaxInt64/len(pages) {
		return nil, source.Unsupportedf(first.file.src, "%d pages of shape %d are too large for a file", len(pages), first.Shape())
	}
	var parts []source.Source
	for rest := pages; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].sameLayout(rest[0]) {
			n++
		}
		run, err := stackAlike(env, rest[:n])
		if err != nil || n == len(pages) {
			return run, err
		}
		parts, rest = append(parts, run.Bytes()), rest[n:]
	}
	return tiles.Plain(source.Concat(first.file.src.Name(), parts...), first.Type.Shown(), withPages(len(pages), first.Shape()))
}

func (p *page) sameLayout(q *page) bool {
	return p.tileWidth == q.tileWidth && p.tileHeight == q.tileHeight && p.Type.Big == q.Type.Big && p.asStored() == q.asStored()
}

func withPages(count int, shape []int64) []int64 {
	if count == 1 {
		return shape
	}
	return append([]int64{int64(count)}, shape...)
}

func stackAlike(env *formats.Env, pages []*page) (*tiles.Array, error) {
	first, src := pages[0], pages[0].file.src
	shape := withPages(len(pages), first.Shape())
	if !slices.ContainsFunc(pages, func(p *page) bool { return !p.contiguous() }) {
		parts := make([]source.Source, len(pages))
		for i, p := range pages {
			parts[i] = source.Section(src, p.offsets[0], int64(p.Size()))
		}
		return tiles.Plain(source.Concat(src.Name(), parts...), first.Type, shape)
	}
	if err := first.tile().Check(src); err != nil {
		return nil, err
	}
	tile := first.tile().Shape()
	if len(pages) > 1 {
		tile = append([]int64{1}, tile...)
	}
	grid := raster.NewGrid(src, first.whyDecoded(), first.Type, shape, tile)
	if first.tiled {
		grid.Chunks = tile
	}
	grid.Open = func(_ context.Context, at []int64) (tiles.Tile, error) {
		p := first
		if len(pages) > 1 {
			p, at = pages[at[0]], at[1:]
		}
		return p.openTile(int(at[0])*p.across() + int(at[1]))
	}
	return tiles.Tiled(env.Runtime, grid)
}

func (p *page) whyDecoded() string {
	switch {
	case p.asStored():
		return source.TraitsOf(p.file.src).Decoded
	case p.compression == uncompressed:
		return "planar, packed or predicted samples"
	}
	return codings[p.compression].name
}

// tile is a segment with all its channels.
func (p *page) tile() raster.Picture {
	return raster.Picture{Width: p.tileWidth, Height: p.tileHeight, Channels: p.Channels, Type: p.Type}
}

// openTile returns the tile whose first plane is segment i.
func (p *page) openTile(i int) (tiles.Tile, error) {
	if p.refusal != nil {
		return tiles.Tile{}, p.refusal
	}
	if p.planes == 1 && p.absent(i) {
		return tiles.Tile{Fill: p.emptySample()}, nil
	}
	if err := p.checkSegment(i); err != nil {
		return tiles.Tile{}, err
	}
	if p.asStored() {
		size := p.storedSize(i)
		stored := source.Section(p.file.src, p.offsets[i], size)
		if padding := int64(p.tile().Size()) - size; padding > 0 {
			stored = source.Concat(stored.Name(), stored, source.Zeros(padding))
		}
		return tiles.Tile{Stored: stored}, nil
	}
	return tiles.Tile{Decode: func(ctx context.Context, _ int, dst []byte) error { return p.decodeTile(ctx, dst, i) }}, nil
}

func (p *page) decodeTile(ctx context.Context, dst []byte, i int) error {
	if p.planes == 1 {
		return p.decodeSegment(ctx, dst, i)
	}
	plane := scratch.New(len(dst) / p.planes)
	defer plane.Release()
	for channel := range p.planes {
		if err := p.decodeSegment(ctx, plane.Bytes, channel*p.across()*p.down()+i); err != nil {
			return err
		}
		raster.Scatter(dst[channel*p.Type.Size:], plane.Bytes, p.Type.Size, p.planes*p.Type.Size)
	}
	return nil
}
