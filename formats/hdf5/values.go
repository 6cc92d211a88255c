package hdf5

import (
	"bytes"
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Items can share their strings and empty axes cost no bytes, so a small file
// can describe any amount of plain data. These bound its memory.
const (
	maxValueMemory     = 1 << 30   // of one dataset
	maxAttributeMemory = 256 << 20 // of all the attributes of one object
	valueCost          = 32        // of a value, besides its text
)

// attributes returns an object's attributes, and a warning for each it leaves out.
func (o object) attributes(ctx context.Context, header *disk.Object) (attrs value.Object, warnings []error, err error) {
	found, err := header.Attributes(ctx)
	if fault.IsTransient(err) {
		return nil, nil, err
	} else if err != nil {
		warnings = append(warnings, fmt.Errorf("%w; attributes of %q are left out", err, o.path))
	}
	attrs = value.Object{}
	v := newValuer(o.file, maxAttributeMemory)
	for _, a := range found {
		var content value.Value
		if err = a.Err; err == nil && !a.Space.Null {
			content, err = v.values(ctx, a.Type, a.Data, a.Space.Shape)
		}
		if fault.IsTransient(err) {
			return nil, nil, err
		} else if err != nil {
			warnings = append(warnings, fmt.Errorf("%w; attribute %.80q of %q is left out", err, a.Name, o.path))
			continue
		}
		attrs = attrs.With(a.Name, content)
	}
	return attrs, warnings, nil
}

// A valuer turns items into plain data, within a limit on memory.
type valuer struct {
	file         *file
	limit, spent int64
}

func newValuer(f *file, limit int64) *valuer { return &valuer{file: f, limit: limit} }

func (v *valuer) spend(count, each int64) error {
	if count > (v.limit-v.spent)/each {
		return source.Unsupportedf(v.file.Source, "as plain data it is past the limit of %d MiB", v.limit>>20)
	}
	v.spent += count * each
	return nil
}

// values returns the items in data as lists nested by shape.
func (v *valuer) values(ctx context.Context, t *disk.Type, data []byte, shape []int64) (value.Value, error) {
	return v.nest(shape, 0, func(i int) (value.Value, error) { return v.item(ctx, t, data[i*t.Size:][:t.Size]) })
}

// nest returns lists nested by shape, which are the given one among their like in C order.
func (v *valuer) nest(shape []int64, index int, item func(i int) (value.Value, error)) (value.Value, error) {
	if len(shape) == 0 {
		return item(index)
	}
	err := v.spend(shape[0], valueCost)
	if err != nil {
		return nil, err
	}
	list := make(value.List, shape[0])
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = v.nest(shape[1:], index*len(list)+i, item)
	}
	return list, err
}

func (v *valuer) item(ctx context.Context, t *disk.Type, data []byte) (value.Value, error) {
	switch t.Class {
	case disk.Compound:
		return v.members(ctx, t, data)
	case disk.Array:
		return v.values(ctx, t.Base, data, t.Shape)
	case disk.Sequence:
		items, err := v.file.Sequence(ctx, data, t.Base.Size)
		if err != nil {
			return nil, err
		}
		return v.values(ctx, t.Base, items, []int64{int64(len(items) / t.Base.Size)})
	case disk.Text:
		text, err := v.file.Sequence(ctx, data, 1)
		if err != nil {
			return nil, err
		}
		text, _, _ = bytes.Cut(text, []byte{0})
		return value.Text(text), v.spend(int64(len(text)), 1)
	case disk.Reference:
		return v.reference(ctx, data)
	case disk.Region:
		return v.region(ctx, data)
	}
	if needsConversion(t) {
		shown := make([]byte, t.ShownSize())
		convert(t, shown, data)
		data = shown
	}
	return t.Item.Value(data), v.spend(int64(t.Size), 1)
}

func (v *valuer) members(ctx context.Context, t *disk.Type, data []byte) (value.Value, error) {
	list := make(value.List, len(t.Members))
	err := v.spend(int64(len(list)), valueCost)
	for i := 0; i < len(list) && err == nil; i++ {
		m := t.Members[i]
		list[i], err = v.item(ctx, m.Type, data[m.Offset:][:m.Type.Size])
	}
	return list, err
}
