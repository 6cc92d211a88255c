package hdf5

import (
	"bytes"
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// byteRows returns nil unless d is one axis of variable-length uint8.
func (d dataset) byteRows() *formats.ByteRows {
	if base := d.Type.Base; base == nil || base.Class != disk.Atom || !base.Item.Equal(dtype.Uint8) || needsConversion(base) {
		return nil
	}
	return d.rowsOf(disk.Sequence)
}

// rowsOf returns nil unless d is one axis of a class of variable length. The items of
// a virtual dataset point into other files, so it has none.
func (d dataset) rowsOf(class disk.Class) *formats.ByteRows {
	if d.Null || d.Layout == disk.Virtual || len(d.Shape) != 1 || d.Type.Class != class {
		return nil
	}
	var stored lazy.Value[*tiles.Array]
	return &formats.ByteRows{Count: d.Shape[0], Row: func(ctx context.Context, i int64) (source.Source, error) {
		pointers, err := stored.Get(ctx, d.storedItems)
		if err != nil {
			return nil, err
		}
		pointer, err := source.Read(ctx, pointers.Bytes(), i*int64(d.Type.Size), int64(d.Type.Size))
		if err != nil {
			return nil, err
		}
		row, err := d.file.Sequence(ctx, pointer, 1)
		if class == disk.Text {
			row, _, _ = bytes.Cut(row, []byte{0})
		}
		return source.Bytes(fmt.Sprintf("%s: row %d", d.object, i), row), d.wrap(err)
	}}
}
