package hdf5

import (
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// byteRows returns nil unless d is one axis of variable-length uint8. The items of
// a virtual dataset point into other files, so it has none.
func (d dataset) byteRows() *formats.ByteRows {
	if d.Null || d.Layout == disk.Virtual || len(d.Shape) != 1 || d.Type.Class != disk.Sequence {
		return nil
	}
	if base := d.Type.Base; base.Class != disk.Atom || !base.Item.Equal(dtype.Uint8) || needsConversion(base) {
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
		return source.Bytes(fmt.Sprintf("%s: row %d", d.object, i), row), d.wrap(err)
	}}
}
