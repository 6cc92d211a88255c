package hdf5

import (
	"fmt"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/readers/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/codec"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// A dataset is an object that has data.
type dataset struct {
	object
	*disk.Dataset
	nesting int // how many virtual datasets it was reached through
}

func (d dataset) describe(header formats.Header, attrs value.Object) (formats.Dataset, error) {
	if d.Null || pointsElsewhere(d.Type) {
		return &formats.Value{Header: header, Attrs: attrs, Load: d.load}, nil
	}
	data, err := d.array()
	if err != nil {
		return nil, err
	}
	if d.Layout == disk.Contiguous && d.Address != disk.Undefined {
		if err := d.wrap(d.file.CheckRange(d.Address, d.Size)); err != nil {
			header.Warnings = append(header.Warnings, err)
		}
	}
	return &formats.Array{Header: header, Data: data, Attrs: attrs}, nil
}

// load returns the items as plain data.
func (d dataset) load() (value.Value, error) {
	if d.Null {
		return nil, nil
	}
	if d.Layout == disk.Virtual {
		return nil, fault.Unsupportedf("%s: a virtual dataset of variable-length items or references is not supported; read its sources", d.object)
	}
	v := newValuer(d.file, maxValueMemory)
	if err := v.spend(d.Size, 1); err != nil {
		return nil, d.wrap(err)
	}
	a, err := d.arrayOf(dtype.Type{Kind: dtype.Void, Size: d.Type.Size}, nil)
	if err != nil {
		return nil, err
	}
	items, err := source.Read(a.Bytes(), 0, d.Size)
	if err != nil {
		return nil, err
	}
	content, err := v.values(d.Type, items, d.Shape)
	return content, d.wrap(err)
}

func (d dataset) array() (*tiles.Array, error) { return d.arrayOf(itemOf(d.Type)) }

// arrayOf returns the data with each stored item taken as an array of inner shape.
func (d dataset) arrayOf(item dtype.Type, inner []int64) (*tiles.Array, error) {
	shape := slices.Concat(d.Shape, inner)
	var stored source.Source
	switch {
	case d.Layout == disk.Chunked:
		return d.chunkedArray(item, inner)
	case d.Layout == disk.Virtual:
		return d.virtualArray(item, inner)
	case d.Layout == disk.Compact:
		stored = source.Bytes(d.String(), d.Inline)
	case d.External != nil:
		stored = d.external()
	case d.Address != disk.Undefined:
		stored = d.file.Section(d.Address, d.Size)
	default:
		stored = d.filled(d.Size)
	}
	if needsCleaning(d.Type) {
		stored = cleaned{stored, d.Type}
	}
	return tiles.Plain(stored, item, shape)
}

// fill returns the item that stands for unwritten ones.
func (d dataset) fill() []byte {
	item := make([]byte, d.Type.Size)
	copy(item, d.Fill)
	clean(d.Type, item)
	return item
}

// filled returns size bytes of unwritten items.
func (d dataset) filled(size int64) source.Source {
	return repeated{name: d.String(), size: size, item: sync.OnceValue(d.fill)}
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

func (r repeated) ReadAt(p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, r.size, func(p []byte, off int64) error {
		item := r.item()
		codec.Repeat(p[copy(p, item[off%int64(len(item)):]):], item)
		return nil
	})
}

// external joins the extents in other files. Only reads of one that cannot be opened fail.
func (d dataset) external() source.Source {
	parts := make([]source.Source, len(d.External))
	for i, extent := range d.External {
		place, err := d.file.locate(extent.File)
		if err == nil && place.File == nil {
			err = fault.Missingf("%s is a directory", place.Name())
		}
		if err != nil {
			parts[i] = source.Broken(d.String(), extent.Size, d.dangling(err, "its external storage"))
			continue
		}
		parts[i] = source.Section(place.File, extent.Offset, extent.Size)
	}
	return source.Concat(d.String(), parts...)
}

func (d dataset) chunkedArray(item dtype.Type, inner []int64) (*tiles.Array, error) {
	shape := slices.Concat(d.Chunks.Shape, inner)
	traits := source.TraitsOf(d.file.Source)
	if len(d.Chunks.Filters) > 0 {
		traits.Decoded = d.Chunks.Filters.String() + " chunks"
	} else if needsCleaning(d.Type) {
		traits.Decoded = cleaning
	}
	c := chunkReader{dataset: d, dirty: needsCleaning(d.Type), fill: sync.OnceValue(d.fill), itemSize: item.Size}
	return tiles.Tiled(d.file.set.env.Cache, tiles.Grid{
		Name: d.String(), Traits: traits, Type: item,
		Shape: slices.Concat(d.Shape, inner), Tile: shape, Chunks: shape, Open: c.open,
	})
}

type chunkReader struct {
	dataset
	dirty    bool
	fill     func() []byte
	itemSize int // less than a stored item where that is an array
}

func (c chunkReader) open(at []int64) (tiles.Tile, error) {
	at = at[:len(c.Shape)]
	chunk, err := c.Chunks.Find(at)
	if err != nil {
		return tiles.Tile{}, c.wrap(err)
	}
	if chunk.Address == disk.Undefined {
		if fill := c.fill(); len(fill) == c.itemSize {
			return tiles.Tile{Fill: fill}, nil
		}
		return tiles.Tile{Stored: c.filled(c.Chunks.Size)}, nil
	}
	stored, filters := c.file.Section(chunk.Address, chunk.Size), c.Chunks.Filters.Without(chunk.Skipped)
	if len(filters) == 0 && chunk.Size == c.Chunks.Size && !c.dirty {
		return tiles.Tile{Stored: stored}, nil
	}
	name := fmt.Sprint(at)
	return tiles.Tile{Decode: func(_ int, dst []byte) error {
		if err := c.file.CheckRange(chunk.Address, chunk.Size); err != nil {
			return c.wrap(err)
		}
		return source.View(stored, 0, chunk.Size, func(src []byte) error {
			if err := filters.Decode(dst, src); err != nil {
				return fmt.Errorf("%s: chunk %s at offset %d: %w", c.object, name, c.file.Offset(chunk.Address), err)
			}
			if c.dirty {
				clean(c.Type, dst)
			}
			return nil
		})
	}}, nil
}
