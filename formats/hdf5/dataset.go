package hdf5

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A dataset is an object that has data.
type dataset struct {
	object
	*disk.Dataset
	nesting int // how many virtual datasets it was reached through
}

func (d dataset) describe(ctx context.Context, header formats.Header, attrs value.Object) (formats.Dataset, error) {
	if err := d.checkNamesakes(ctx); err != nil {
		return nil, err
	}
	if d.Layout == disk.Virtual || d.External != nil {
		header.Origin = source.DeferredOrigin(func(ctx context.Context) (source.Origin, error) { return d.originOfSources(ctx, map[object]bool{}) })
	}
	scales, err := d.scales(ctx, attrs)
	if err != nil {
		return nil, err
	}
	if d.Null || pointsElsewhere(d.Type) {
		v := &formats.Value{Header: header, Attrs: attrs, Load: d.load, ByteRows: d.byteRows(), Strings: d.rowsOf(disk.Text)}
		if !d.Null && d.Type.Class == disk.Text {
			v.Text = &formats.TextArray{Shape: d.Shape, Extent: d.extent(scales)}
			if axes := d.axes(attrs, scales, len(d.Shape)); len(axes) > 0 && !slices.Contains(axes, tiles.Axis{}) {
				v.Text.Axes = axes
			}
		}
		return v, nil
	}
	data, err := d.array(ctx)
	if err != nil {
		return nil, err
	}
	if d.Layout == disk.Contiguous && d.Address != disk.Undefined {
		if err := d.wrap(d.file.CheckRange(d.Address, d.Size)); err != nil {
			header.Warnings = append(header.Warnings, err)
		}
	}
	a := &formats.Array{Header: header, Data: data.WithAttrs(attrs).WithAxes(d.axes(attrs, scales, len(data.Shape()))...)}
	if d.Layout == disk.Chunked {
		a.Extent = d.extent(scales)
		a.StoredChunks = func(ctx context.Context, visit func(at []int64) error) error {
			inner := make([]int64, len(data.Shape())-len(d.Shape))
			return d.wrap(d.Chunks.EachStored(ctx, func(at []int64) error { return visit(append(at, inner...)) }))
		}
	}
	return a, nil
}

// load returns the items as plain data.
func (d dataset) load(ctx context.Context) (value.Value, error) {
	if d.Null {
		return nil, nil
	}
	if d.Layout == disk.Virtual {
		return d.loadVirtual(ctx)
	}
	v := newValuer(d.file, maxValueMemory)
	if err := v.spend(d.Size, 1); err != nil {
		return nil, d.wrap(err)
	}
	a, err := d.storedItems(ctx)
	if err != nil {
		return nil, err
	}
	items, err := source.Read(ctx, a.Bytes(), 0, d.Size)
	if err != nil {
		return nil, err
	}
	content, err := v.values(ctx, d.Type, items, d.Shape)
	return content, d.wrap(err)
}

// array returns the data as NumPy has it.
func (d dataset) array(ctx context.Context) (*tiles.Array, error) {
	item, inner := itemOf(d.Type)
	return d.arrayOf(ctx, item, inner, needsConversion(d.Type))
}

// storedItems returns the data with each item as opaque bytes.
func (d dataset) storedItems(ctx context.Context) (*tiles.Array, error) {
	return d.arrayOf(ctx, dtype.Type{Kind: dtype.Void, Size: d.Type.Size}, nil, false)
}

// arrayOf returns the data with each stored item taken as an array of inner shape.
func (d dataset) arrayOf(ctx context.Context, item dtype.Type, inner []int64, converts bool) (*tiles.Array, error) {
	shape := slices.Concat(d.Shape, inner)
	var stored source.Source
	switch {
	case d.Layout == disk.Chunked:
		return d.chunkedArray(item, inner, converts)
	case d.Layout == disk.Virtual:
		return d.virtualArray(ctx, item, inner)
	case d.Layout == disk.Compact:
		stored = source.Bytes(d.String(), d.Inline)
	case d.External != nil:
		var err error
		if stored, err = d.external(ctx); err != nil {
			return nil, err
		}
	case d.Address != disk.Undefined:
		stored = d.file.Section(d.Address, d.Size)
	default:
		stored = d.filled(d.Size, d.storedFill)
	}
	if converts {
		stored = asNumPy(stored, d.Type)
	}
	return tiles.Plain(stored, item, shape)
}

// storedFill returns the item that stands for unwritten ones.
func (d dataset) storedFill() []byte {
	item := make([]byte, d.Type.Size)
	copy(item, d.Fill)
	return item
}

// shownFill returns that item as NumPy has it.
func (d dataset) shownFill() []byte {
	item := make([]byte, d.Type.ShownSize())
	convert(d.Type, item, d.storedFill())
	return item
}

// filled returns size bytes of unwritten items.
func (d dataset) filled(size int64, fill func() []byte) source.Source {
	return repeated{name: d.String(), size: size, item: sync.OnceValue(fill)}
}

// repeated is a source of one item over and over.
type repeated struct {
	name string
	size int64
	item func() []byte
}

func (r repeated) Name() string          { return r.name }
func (r repeated) Size() int64           { return r.size }
func (r repeated) Traits() source.Traits { return source.Traits{Decoded: "fill value"} }

func (r repeated) ReadAt(_ context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, r.size, func(p []byte, off int64) error {
		item := r.item()
		codec.Repeat(p[copy(p, item[off%int64(len(item)):]):], item)
		return nil
	})
}

// external joins the extents in other files. Only reads of one that is missing or refused fail.
func (d dataset) external(ctx context.Context) (source.Source, error) {
	parts := make([]source.Source, len(d.External))
	for i, extent := range d.External {
		place, err := d.file.locate(ctx, extent.File)
		if err == nil && place.File == nil {
			err = fault.Missingf("%s is a directory", place.Name())
		}
		if fault.IsTransient(err) {
			return nil, err
		} else if err != nil {
			parts[i] = source.Broken(d.String(), extent.Size, d.dangling(err, "its external storage"))
			continue
		}
		parts[i] = source.Section(place.File, extent.Offset, extent.Size)
	}
	return source.Concat(d.String(), parts...), nil
}

func (d dataset) chunkedArray(item dtype.Type, inner []int64, converts bool) (*tiles.Array, error) {
	shape := slices.Concat(d.Chunks.Shape, inner)
	traits := source.TraitsOf(d.file.Source)
	if len(d.Chunks.Filters) > 0 {
		traits.Decoded = d.Chunks.Filters.String() + " chunks"
	} else if converts {
		traits.Decoded = converting
	}
	c := chunkReader{dataset: d, converts: converts, fill: sync.OnceValue(d.storedFill), itemSize: item.Size}
	if converts {
		if d.Chunks.Size > tiles.MaxTileSize {
			return nil, fault.Unsupportedf("%s: a chunk of %d bytes is past the limit of %d; store it in smaller chunks", d.object, d.Chunks.Size, tiles.MaxTileSize)
		}
		c.fill = sync.OnceValue(d.shownFill)
	}
	return tiles.Tiled(d.file.set.env.Runtime, tiles.Grid{
		Name: d.String(), Traits: traits, Type: item,
		Shape: slices.Concat(d.Shape, inner), Tile: shape, Chunks: shape, Open: c.open,
	})
}

type chunkReader struct {
	dataset
	converts bool
	fill     func() []byte
	itemSize int // less than a stored item where that is an array
}

func (c chunkReader) open(ctx context.Context, at []int64) (tiles.Tile, error) {
	at = at[:len(c.Shape)]
	chunk, err := c.Chunks.Find(ctx, at)
	if err != nil {
		return tiles.Tile{}, c.wrap(err)
	}
	if chunk.Address == disk.Undefined {
		if fill := c.fill(); len(fill) == c.itemSize {
			return tiles.Tile{Fill: fill}, nil
		}
		return tiles.Tile{Stored: c.filled(c.Chunks.Size/int64(c.Type.Size)*int64(len(c.fill())), c.fill)}, nil
	}
	stored, filters := c.file.Section(chunk.Address, chunk.Size), c.Chunks.Filters.Without(chunk.Skipped)
	if len(filters) == 0 && chunk.Size == c.Chunks.Size && !c.converts {
		return tiles.Tile{Stored: stored}, nil
	}
	name := fmt.Sprint(at)
	return tiles.Tile{Decode: func(ctx context.Context, _ int, dst []byte) error {
		if err := c.file.CheckRange(chunk.Address, chunk.Size); err != nil {
			return c.wrap(err)
		}
		return source.View(ctx, stored, 0, chunk.Size, func(src []byte) error {
			items := dst
			if c.converts {
				spare := scratch.New(int(c.Chunks.Size))
				defer spare.Release()
				items = spare.Bytes
			}
			if err := filters.Decode(items, src); err != nil {
				return fmt.Errorf("%s: chunk %s at offset %d: %w", c.object, name, c.file.Offset(chunk.Address), err)
			}
			if c.converts {
				convert(c.Type, dst, items)
			}
			return nil
		})
	}}, nil
}
