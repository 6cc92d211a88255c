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

// stack joins pages of one shape and type, however each is stored, and arranges them as lead.
func stack(env *formats.Env, pages []*page, lead []int64) (*tiles.Array, error) {
	first := pages[0]
	if first.Size() > math.MaxInt64/len(pages) {
		return nil, source.Unsupportedf(first.file.Src, "%d pages of shape %d are too large for a file", len(pages), first.Shape())
	}
	var parts []source.Source
	for rest := pages; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].sameLayout(rest[0]) {
			n++
		}
		if n == len(pages) {
			return stackAlike(env, pages, lead)
		}
		run, err := stackAlike(env, rest[:n], []int64{int64(n)})
		if err != nil {
			return nil, err
		}
		parts, rest = append(parts, run.Bytes()), rest[n:]
	}
	return tiles.Plain(source.Concat(first.file.Src.Name(), parts...), first.Type.Shown(), slices.Concat(lead, first.Shape()))
}

func (p *page) sameLayout(q *page) bool {
	return p.tileWidth == q.tileWidth && p.tileHeight == q.tileHeight && p.Type.Big == q.Type.Big && p.asStored() == q.asStored()
}

func stackAlike(env *formats.Env, pages []*page, lead []int64) (*tiles.Array, error) {
	first, src := pages[0], pages[0].file.Src
	shape := slices.Concat(lead, first.Shape())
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
	tile := slices.Concat(slices.Repeat([]int64{1}, len(lead)), first.tile().Shape())
	grid := raster.NewGrid(src, first.whyDecoded(), first.Type, shape, tile)
	if first.tiled {
		grid.Chunks = tile
	}
	grid.Open = func(_ context.Context, at []int64) (tiles.Tile, error) {
		var number int64
		for axis, length := range lead {
			number = number*length + at[axis]
		}
		return pages[number].openTile(int(at[len(lead)])*first.across() + int(at[len(lead)+1]))
	}
	return tiles.Tiled(env.Runtime, grid)
}

func (p *page) whyDecoded() string {
	switch {
	case p.asStored():
		return source.TraitsOf(p.file.Src).Decoded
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
		stored := source.Section(p.file.Src, p.offsets[i], size)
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
