package recordtree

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

// recordJSON writes record.json.
func recordJSON(ctx context.Context, s *sample) ([]byte, error) {
	type key struct {
		name  string
		steps bool
	}
	last := map[key]int{}
	for i, f := range s.Features {
		last[key{f.Name, f.Steps}] = i
	}
	objects := map[bool]value.Object{}
	for i, f := range s.Features {
		if !keeps(s.env, f.Name) || last[key{f.Name, f.Steps}] != i {
			continue
		}
		cell, err := s.cached(ctx, i)
		if err != nil {
			return nil, err
		}
		text, err := appendJSON(ctx, nil, cell)
		if err != nil {
			return nil, err
		}
		objects[f.Steps] = objects[f.Steps].With(f.Name, value.Raw(text))
	}
	return value.Document(value.Object{}.With("features", objects[false]).With(listsName, objects[true])), nil
}

// appendJSON appends a cell as compact JSON.
func appendJSON(ctx context.Context, dst []byte, cell formats.Cell) (_ []byte, err error) {
	switch c := cell.(type) {
	case *formats.Numbers:
		if emptyLists(c.Shape) > maxEmptyLists {
			return nil, source.Unsupportedf(c.Data, "shape %v is past the limit of %d empty lists in JSON", c.Shape, maxEmptyLists)
		}
		err = source.View(ctx, c.Data, 0, c.Data.Size(), func(data []byte) error {
			dst = appendNumbers(dst, c, c.Shape, data)
			return nil
		})
	case *formats.Blob:
		err = source.View(ctx, c.Data, 0, c.Data.Size(), func(data []byte) error {
			dst = value.Append(dst, value.Text(data))
			return nil
		})
	case *formats.List:
		dst = append(dst, '[')
		for i := 0; i < len(c.Items) && err == nil; i++ {
			dst, err = appendJSON(ctx, comma(dst, i), c.Items[i])
		}
		dst = append(dst, ']')
	case *formats.Struct:
		fields := make(value.Object, len(c.Fields))
		for i := 0; i < len(c.Fields) && err == nil; i++ {
			var text []byte
			text, err = appendJSON(ctx, nil, c.Fields[i].Cell)
			fields[i] = value.Pair{Key: c.Fields[i].Name, Value: value.Raw(text)}
		}
		dst = value.Append(dst, fields)
	default:
		dst = value.Append(dst, nil)
	}
	return dst, err
}

// emptyLists counts the innermost lists of an array that has no items.
func emptyLists(shape []int64) float64 {
	count := 1.0
	for _, n := range shape[:max(slices.Index(shape, 0), 0)] {
		count *= float64(n)
	}
	return count
}

func comma(dst []byte, position int) []byte {
	if position > 0 {
		return append(dst, ',')
	}
	return dst
}

func appendNumbers(dst []byte, n *formats.Numbers, shape []int64, data []byte) []byte {
	if len(shape) == 0 {
		return value.Append(dst, scaled(n.Type.Value(data), n.TextScale))
	}
	dst = append(dst, '[')
	for i := range int(shape[0]) {
		dst = comma(dst, i)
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

// numberLines writes NAME.txt, as numpy.loadtxt reads it.
func numberLines(ctx context.Context, n *formats.Numbers) (text []byte, err error) {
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
