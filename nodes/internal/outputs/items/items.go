// Package items shows rows of bytes as the files that they hold, such as the JPEGs
// of a robot's camera. Start at Of. Everything here is safe for concurrent use.
package items

import (
	"bytes"
	"context"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	// maxRow bounds a row, which is looked at in one piece.
	maxRow = 1 << 30
	// itemCost is about the memory that the cache needs for what is known of one item.
	itemCost = 128
)

// Items are the files in the rows of one dataset.
type Items struct {
	rows formats.ByteRows
	// padded is set for NumPy's S type, whose trailing zeros are never data.
	padded bool
	cache  *cache.Cache
	owner  cache.Owner
}

// Of reads nothing. It refuses a dataset that is not rows of uint8, fixed-length
// bytes, or variable-length uint8.
func Of(c *cache.Cache, ds formats.Dataset) (*Items, error) {
	items := &Items{cache: c, owner: cache.NewOwner()}
	switch ds := ds.(type) {
	case *formats.Array:
		return items, items.cut(ds.Data)
	case *formats.Value:
		if ds.ByteRows != nil {
			items.rows = *ds.ByteRows
			return items, nil
		}
	}
	return nil, outputs.Refuse("it has no rows of bytes")
}

func (s *Items) cut(a *tiles.Array) error {
	t, shape, size := a.Type(), a.Shape(), int64(a.Type().Size)
	switch {
	case len(shape) == 2 && t.Equal(dtype.Uint8):
		size = shape[1]
	case len(shape) != 1 || t.Fields != nil || t.Kind != dtype.Bytes && t.Kind != dtype.Void:
		return outputs.Refuse("it needs rows of uint8, or one axis of fixed-length bytes, and not %.80s of shape %v; put view/uint8/ or reshape/ before the name", t, shape)
	}
	s.padded = t.Kind == dtype.Bytes
	s.rows = formats.ByteRows{Count: shape[0], Row: func(_ context.Context, i int64) (source.Source, error) {
		return source.Section(a.Bytes(), i*size, size), nil
	}}
	return nil
}

// Count returns the number of items.
func (s *Items) Count() int64 { return s.rows.Count }

// An item is what reading a row has shown.
type item struct {
	kind string
	size int64
}

// Item reads row i. It returns the file without its padding, and its extension as filekind gives it.
func (s *Items) Item(ctx context.Context, i int64) (content source.Source, kind string, err error) {
	row, err := s.rows.Row(ctx, i)
	if err != nil {
		return nil, "", err
	}
	found, err := cache.Value(ctx, s.cache, cache.Key{Owner: s.owner, Index: i}, func(ctx context.Context) (item, int64, error) {
		found, err := s.examine(ctx, row)
		return found, itemCost, err
	})
	if err != nil {
		return nil, "", err
	}
	return source.Section(row, 0, found.size), found.kind, nil
}

func (s *Items) examine(ctx context.Context, row source.Source) (found item, err error) {
	if row.Size() > maxRow {
		return found, source.Unsupportedf(row, "a row of %d bytes is past the limit of %d for an item; frames/raw/ has it", row.Size(), maxRow)
	}
	ctx, release, err := s.cache.Reserve(ctx, row.Size())
	if err != nil {
		return found, err
	}
	defer release()
	err = source.View(ctx, row, 0, row.Size(), func(data []byte) error {
		if s.padded {
			data = bytes.TrimRight(data, "\x00")
		}
		// Neither format ends in a zero.
		if found.kind = filekind.Of(data); found.kind == "jpg" || found.kind == "png" {
			data = bytes.TrimRight(data, "\x00")
		}
		found.size = int64(len(data))
		return nil
	})
	return found, err
}
