// Package textfile holds what the outputs that are text share: the columns of an
// item, and files whose size only writing them tells. Everything here is safe for concurrent use.
package textfile

import (
	"context"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// A Column is one number or text in an item.
type Column struct {
	Type   dtype.Type
	Offset int
	// Name is the path through the fields, as in pos.0.
	Name string
}

// In returns the column's bytes.
func (c *Column) In(item []byte) []byte { return item[c.Offset:][:c.Type.Size] }

// maxColumns and maxNames bound the work of taking a type apart.
const maxColumns, maxNames = 1 << 20, 64 << 20

// Columns takes an item apart. It refuses one with a part for which holds is false.
func Columns(format string, t dtype.Type, holds func(dtype.Type) bool) ([]Column, error) {
	var columns []Column
	var add func(c Column, shape []int64) error
	steps, names := 0, 0
	add = func(c Column, shape []int64) (err error) {
		if steps, names = steps+1, names+len(c.Name); steps > maxColumns || names > maxNames {
			return outputs.Refuse("an item is past the limit of %d columns; put field/NAME/ before the name", maxColumns)
		}
		switch {
		case len(shape) > 0:
			stride := int(shapes.Product(shape[1:])) * c.Type.Size
			for i := 0; i < int(shape[0]) && err == nil; i++ {
				err = add(Column{c.Type, c.Offset + i*stride, c.Name + "." + strconv.Itoa(i)}, shape[1:])
			}
		case c.Type.Fields != nil:
			for i := 0; i < len(c.Type.Fields) && err == nil; i++ {
				f := c.Type.Fields[i]
				err = add(Column{f.Type, c.Offset + f.Offset, c.Name + "." + f.Name}, f.Shape)
			}
		case !holds(c.Type):
			err = outputs.CannotHold(format, t, "view/float"+strconv.Itoa(8*t.WordSize())+"/")
		default:
			c.Name = c.Name[min(len(c.Name), 1):]
			columns = append(columns, c)
		}
		return err
	}
	if err := add(Column{Type: t}, nil); err != nil {
		return nil, err
	}
	if columns == nil {
		return nil, outputs.Refuse("%s cannot hold items of type %.80s, which are empty", format, t)
	}
	return columns, nil
}

// IsText reports whether items of t are strings.
func IsText(t dtype.Type) bool { return t.Kind == dtype.Bytes || t.Kind == dtype.Unicode }

// IsPlain reports whether an item of t is text, or one number that float64 or a 64-bit integer holds.
func IsPlain(t dtype.Type) bool {
	return IsText(t) || t.Kind != dtype.Void && t.Kind != dtype.Complex && t.Size <= 8
}

// PerLine returns how many items make a line: the last axis, or one where
// that is the only axis or the items have fields.
func PerLine(t dtype.Type, shape []int64) int64 {
	if len(shape) < 2 || t.Fields != nil {
		return 1
	}
	return shape[len(shape)-1]
}

// AppendInteger appends a boolean as 0 or 1, and a date or a duration as its count.
func AppendInteger(dst []byte, kind dtype.Kind, item []byte) []byte {
	bits, unused := dtype.Word(item, false), 64-8*len(item)
	switch kind {
	case dtype.Bool:
		return append(dst, '0'+byte(min(bits, 1)))
	case dtype.Uint:
		return strconv.AppendUint(dst, bits, 10)
	}
	return strconv.AppendInt(dst, int64(bits<<unused)>>unused, 10)
}

// EachItem calls visit with count items of a size, which may be 0, from first on.
func EachItem(ctx context.Context, items source.Source, size, first, count int64, visit func(i int64, item []byte) error) error {
	i, end := first, first+count
	each := func(b []byte) (err error) {
		for ; i < end && int64(len(b)) >= size && err == nil; i, b = i+1, b[size:] {
			err = visit(i, b[:size])
		}
		return err
	}
	if size == 0 {
		return each(nil)
	}
	return source.ViewParts(ctx, items, first*size, count*size, size, each)
}
