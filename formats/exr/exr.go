// Package exr reads an OpenEXR file as a group with an array for each channel.
// A file of many parts is a group of such groups.
package exr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is OpenEXR.
var Format = &formats.Format{
	Name:       "exr",
	Extensions: []string{".exr"},
	Leaf:       true,
	Sniff:      magics.Sniff(magic),
	Open:       open,
}

// A part is one picture. Its chunks form a grid: tiles, or runs of whole rows.
type part struct {
	*header
	src           source.Source
	rt            *resources.Runtime
	owner         cache.Owner
	number        int // -1 in a file of one part
	tableAt       int64
	width, height int
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	headers, flags, tableAt, err := readHeaders(ctx, in.File)
	if err != nil {
		return nil, err
	}
	parts, names := make([]part, len(headers)), make([]string, len(headers))
	taken := map[string]bool{"": true}
	for i, h := range headers {
		parts[i] = part{header: h, src: in.File, rt: env.Runtime, owner: cache.NewOwner(), number: i, tableAt: tableAt}
		tableAt += 8 * h.chunkCount
		for names[i] = h.name; taken[names[i]]; {
			names[i] += strconv.Itoa(i)
		}
		taken[names[i]] = true
	}
	if flags&flagMultipart == 0 {
		parts[0].number = -1
		return parts[0].group(ctx)
	}
	return children.Named(names, func(ctx context.Context, i int) (formats.Dataset, error) { return parts[i].group(ctx) }), nil
}

// group works on a copy of the part, so that many callers may open it at once.
func (p part) group(ctx context.Context) (formats.Dataset, error) {
	if err := p.layOut(); err != nil {
		return nil, err
	}
	names := make([]string, len(p.channels))
	for i, c := range p.channels {
		names[i] = c.name
	}
	group := children.Named(names, func(_ context.Context, i int) (formats.Dataset, error) { return p.array(p.channels[i]) })
	group.Attrs = value.Object{}.With("dataWindow", p.data.value()).With("displayWindow", p.display.value())
	for _, i := range []int{0, p.across()*p.down() - 1} { // One of them is written last.
		if _, err := p.locate(ctx, i); errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrUnsupported) {
			group.Warnings = []error{err}
		} else if err != nil {
			return nil, err
		}
	}
	return group, nil
}

// layOut checks the header and sets the grid.
func (p *part) layOut() error {
	switch {
	case p.deep:
		return source.Unsupportedf(p.src, "deep OpenEXR data is not read; flatten it")
	case int(p.compression) >= len(methods) || methods[p.compression].rows == 0:
		return source.Unsupportedf(p.src, "OpenEXR compression %s is not read; save it with ZIP or PIZ", methodName(p.compression))
	case slices.ContainsFunc(p.channels, func(c channel) bool { return c.subsampled }):
		return source.Unsupportedf(p.src, "subsampled OpenEXR channels are not read; save it as RGB")
	}
	p.width, p.height = int(p.data[2]-p.data[0]+1), int(p.data[3]-p.data[1]+1)
	if p.width <= 0 || p.height <= 0 {
		return source.Damagedf(p.src, 8, "the data window %d is empty", p.data)
	}
	h := *p.header
	if !h.tiled {
		h.tileWidth, h.tileHeight = p.width, methods[h.compression].rows
	}
	h.tileWidth, h.tileHeight = min(h.tileWidth, p.width), min(h.tileHeight, p.height)
	p.header = &h
	chunk := raster.Picture{Width: h.tileWidth, Height: h.tileHeight, Channels: h.pixelSize, Type: dtype.Uint8}
	if err := chunk.Check(p.src); err != nil {
		return err
	}
	if int64(p.across()) > (p.src.Size()-p.tableAt)/8/int64(p.down()) {
		return source.Damagedf(p.src, p.tableAt, "the table of chunks is cut short; fetch or copy it again")
	}
	return nil
}

func (p *part) across() int { return (p.width + p.tileWidth - 1) / p.tileWidth }
func (p *part) down() int   { return (p.height + p.tileHeight - 1) / p.tileHeight }

func (p *part) array(c channel) (formats.Dataset, error) {
	picture := raster.Picture{Width: p.width, Height: p.height, Channels: 1, Type: c.kind}
	tile := []int64{int64(p.tileHeight), int64(p.tileWidth)}
	grid := raster.NewGrid(p.src, "OpenEXR chunks, compression "+methodName(p.compression), c.kind, picture.Shape(), tile)
	if p.tiled {
		grid.Chunks = tile
	}
	grid.Open = func(ctx context.Context, at []int64) (tiles.Tile, error) {
		found, err := p.locate(ctx, int(at[0])*p.across()+int(at[1]))
		return tiles.Tile{Decode: func(ctx context.Context, _ int, dst []byte) error { return p.extract(ctx, dst, found, c) }}, err
	}
	data, err := tiles.Tiled(p.rt, grid)
	if err != nil {
		return nil, err
	}
	return picture.Array(data)
}

// A chunk is one cell of the grid, cropped to the picture.
type chunk struct {
	index         int
	at, size      int64 // of the stored data
	width, height int
}

func (p *part) locate(ctx context.Context, i int) (chunk, error) {
	x, y := i%p.across(), i/p.across()
	c := chunk{index: i, width: min(p.tileWidth, p.width-x*p.tileWidth), height: min(p.tileHeight, p.height-y*p.tileHeight)}
	want := make([]byte, 0, 24)
	if p.number >= 0 {
		want = le.AppendUint32(want, uint32(p.number))
	}
	if p.tiled {
		want = le.AppendUint64(le.AppendUint32(le.AppendUint32(want, uint32(x)), uint32(y)), 0)
	} else {
		want = le.AppendUint32(want, uint32(int(p.data[1])+y*p.tileHeight))
	}
	entry, err := source.Read(ctx, p.src, p.tableAt+8*int64(i), 8)
	if err != nil {
		return c, err
	}
	at := int64(le.Uint64(entry))
	head, err := source.Read(ctx, p.src, at, int64(len(want))+4)
	if err != nil {
		return c, err
	}
	c.at, c.size = at+int64(len(head)), int64(le.Uint32(head[len(want):]))
	if !slices.Equal(head[:len(want)], want) || c.size > int64(p.rawSize(c)) || c.size*methods[p.compression].maxRatio < int64(p.rawSize(c)) {
		return c, source.Damagedf(p.src, at, "chunk %d is not here, or has an impossible size; the file may be unfinished", i)
	}
	return c, source.CheckRange(p.src, c.at, c.size)
}

func (p *part) rawSize(c chunk) int { return c.width * c.height * p.pixelSize }

// extract fills a tile with one channel of a chunk. The decompressed chunk
// stays in the cache for the other channels.
func (p *part) extract(ctx context.Context, dst []byte, c chunk, from channel) error {
	pick := func(raw []byte) error {
		if c.width < p.tileWidth || c.height < p.tileHeight {
			clear(dst)
		}
		raster.CopyRows(dst, p.tileWidth*from.kind.Size, raw[c.width*from.before:], c.width*p.pixelSize, c.width*from.kind.Size, c.height)
		return nil
	}
	switch {
	case c.size == int64(p.rawSize(c)): // It did not shrink, and is stored raw.
		return source.View(ctx, p.src, c.at, c.size, pick)
	case len(dst) == p.rawSize(c) && len(p.channels) == 1:
		return p.decompress(ctx, dst, c)
	}
	entry, err := p.rt.Cache.Bytes(ctx, cache.Key{Owner: p.owner, Index: int64(c.index)}, p.rawSize(c), func(ctx context.Context, raw []byte) error { return p.decompress(ctx, raw, c) })
	if err != nil {
		return err
	}
	defer entry.Release()
	return pick(entry.Bytes())
}

func (p *part) decompress(ctx context.Context, raw []byte, c chunk) error {
	method := methods[p.compression]
	return source.View(ctx, p.src, c.at, c.size, func(stored []byte) error {
		if err := method.decode(raw, stored, c, p.channels); err != nil {
			return raster.Blame(p.src, fmt.Sprintf("offset %d: %s chunk %d", c.at, method.name, c.index), err)
		}
		return nil
	})
}
