package samples

import (
	"bytes"
	"context"
	"math/big"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxEmptyLists bounds the brackets that an array with no items may ask for.
const maxEmptyLists = 1 << 24

// Plain returns a cell as plain data. Text and bytes are both value.Text.
func Plain(ctx context.Context, cell formats.Cell) (v value.Value, err error) {
	switch c := cell.(type) {
	case *formats.Document:
		return c.Value, nil
	case *formats.Numbers:
		err = viewNumbers(ctx, c, func(data []byte) { v = plainNumbers(c, c.Shape, data) })
	case *formats.Blob:
		err = source.View(ctx, c.Data, 0, c.Data.Size(), func(data []byte) error {
			v = value.Text(data)
			return nil
		})
	case *formats.List:
		items := make(value.List, len(c.Items))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = Plain(ctx, c.Items[i])
		}
		v = items
	case *formats.Struct:
		fields := make(value.Object, len(c.Fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			fields[i].Key = c.Fields[i].Name
			fields[i].Value, err = Plain(ctx, c.Fields[i].Cell)
		}
		v = fields
	}
	return v, err
}

// AppendJSON appends a cell as compact JSON.
func AppendJSON(ctx context.Context, dst []byte, cell formats.Cell) ([]byte, error) {
	// An array may be large, and as plain data would take several times its size.
	if n, ok := cell.(*formats.Numbers); ok {
		err := viewNumbers(ctx, n, func(data []byte) { dst = appendNumbers(dst, n, n.Shape, data) })
		return dst, err
	}
	v, err := Plain(ctx, cell)
	return value.Append(dst, v), err
}

func viewNumbers(ctx context.Context, n *formats.Numbers, use func(data []byte)) error {
	lists := 1.0
	for _, length := range n.Shape[:max(slices.Index(n.Shape, 0), 0)] {
		lists *= float64(length)
	}
	if lists > maxEmptyLists {
		return source.Unsupportedf(n.Data, "shape %v is past the limit of %d empty lists in JSON", n.Shape, maxEmptyLists)
	}
	return source.View(ctx, n.Data, 0, n.Data.Size(), func(data []byte) error {
		use(data)
		return nil
	})
}

func plainNumbers(n *formats.Numbers, shape []int64, data []byte) value.Value {
	if len(shape) == 0 {
		return scaled(n.Type.Value(data), n.TextScale)
	}
	items := make(value.List, shape[0])
	for i := range items {
		if stride := len(data) / len(items); n.Nulls == nil || !n.Nulls[i] {
			items[i] = plainNumbers(n, shape[1:], data[i*stride:][:stride])
		}
	}
	return items
}

func appendNumbers(dst []byte, n *formats.Numbers, shape []int64, data []byte) []byte {
	if len(shape) == 0 {
		return value.Append(dst, scaled(n.Type.Value(data), n.TextScale))
	}
	dst = append(dst, '[')
	for i := range int(shape[0]) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.Nulls != nil && n.Nulls[i] {
			dst = value.Append(dst, nil)
			continue
		}
		stride := len(data) / int(shape[0])
		dst = appendNumbers(dst, n, shape[1:], data[i*stride:][:stride])
	}
	return append(dst, ']')
}

// scaled applies Numbers.TextScale. The product may need more than 64 bits.
func scaled(v value.Value, scale int64) value.Value {
	if count, ok := v.(value.Int); ok && scale > 1 {
		return value.Raw(new(big.Int).Mul(big.NewInt(int64(count)), big.NewInt(scale)).String())
	}
	return v
}

// NumberLines writes numbers one a line, as numpy.loadtxt reads them.
func NumberLines(ctx context.Context, n *formats.Numbers) (text []byte, err error) {
	t := n.Type
	if t.Kind == dtype.Bool {
		t = dtype.Uint8
	}
	err = source.View(ctx, n.Data, 0, n.Data.Size(), func(data []byte) error {
		for item := range slices.Chunk(data, t.Size) {
			if parts, isComplex := t.Value(item).(value.List); isComplex {
				text = append(value.Append(text, parts[0]), ' ')
				text = value.Append(text, parts[1])
			} else {
				text = value.Append(text, scaled(t.Value(item), n.TextScale))
			}
			text = append(text, '\n')
		}
		return nil
	})
	// JSON quotes NaN and the infinities.
	return bytes.ReplaceAll(text, []byte(`"`), nil), err
}
