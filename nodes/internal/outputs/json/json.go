// Package json writes an array as NumPy's tolist gives it, with an object for a structured item.
package json

import (
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/textfile"
)

// Output is data.json.
var Output = &outputs.ForArray{Extension: "json", Open: open}

const notATime = value.Int(math.MinInt64)

func open(a outputs.Array) (node.Node, error) {
	t, shape := a.Data.Type(), a.Data.Shape()
	// A long double would lose digits.
	if _, err := textfile.Columns("JSON", t, func(t dtype.Type) bool { return t.WordSize() <= 8 }); err != nil {
		return nil, err
	}
	text := textfile.Text{Items: a.Data.Bytes(), ItemSize: int64(t.Size)}
	// From an empty axis on there is only an empty list, which then stands for an item.
	empty := slices.Index(shape, 0)
	if empty >= 0 {
		shape, text.ItemSize = shape[:empty], 0
	}
	text.Count, text.Head = shapes.Product(shape), slices.Repeat([]byte{'['}, len(shape))
	text.Append = func(dst []byte, i int64, item []byte) ([]byte, error) {
		if empty >= 0 {
			dst = append(dst, "[]"...)
		} else {
			dst = value.Append(dst, valueOf(t, item, nil))
		}
		ended := 0
		for done := i + 1; ended < len(shape) && done%shape[len(shape)-1-ended] == 0; ended++ {
			dst, done = append(dst, ']'), done/shape[len(shape)-1-ended]
		}
		if ended == len(shape) {
			return append(dst, '\n'), nil
		}
		for dst = append(dst, ','); ended > 0; ended-- {
			dst = append(dst, '[')
		}
		return dst, nil
	}
	return textfile.File(a, text), nil
}

// valueOf returns the items at the start of data as lists nested by shape.
func valueOf(t dtype.Type, data []byte, shape []int64) value.Value {
	switch isTime := t.Kind == dtype.Datetime || t.Kind == dtype.Timedelta; {
	case isTime && len(shape) == 0:
		if count := t.Value(data); count != notATime {
			return count
		}
		return nil
	case t.Fields == nil && !isTime:
		return t.Values(data, shape)
	case len(shape) == 0:
		object := make(value.Object, 0, len(t.Fields))
		for _, f := range t.Fields {
			object = object.With(f.Name, valueOf(f.Type, data[f.Offset:], f.Shape))
		}
		return object
	}
	list, stride := make(value.List, shape[0]), int(shapes.Product(shape[1:]))*t.Size
	for i := range list {
		list[i] = valueOf(t, data[i*stride:], shape[1:])
	}
	return list
}
