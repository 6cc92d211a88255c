package samples

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// ErrNoNumbers is what NumbersOf says of a cell that is no array.
var ErrNoNumbers = errors.New("it is neither a number nor lists of numbers that have one shape and no null")

// NumbersOf returns a cell as an array. Numbers of no stored type are int64 if
// all are integers, or uint64 if one needs that, and else float64.
func NumbersOf(ctx context.Context, cell formats.Cell) (*formats.Numbers, error) {
	switch c := Single(cell).(type) {
	case *formats.Numbers:
		if c.Nulls == nil {
			return c, nil
		}
	case *formats.List:
		return stack(ctx, c.Items)
	case *formats.Document:
		return inferNumbers(c.Value)
	case *formats.Blob:
		if !c.Untyped {
			break
		}
		cell, err := Plain(ctx, c)
		if err != nil {
			return nil, err
		}
		return inferNumbers(parseUntyped(string(cell.(value.Text))))
	}
	return nil, ErrNoNumbers
}

func stack(ctx context.Context, items []formats.Cell) (*formats.Numbers, error) {
	var first *formats.Numbers
	parts := make([]source.Source, len(items))
	for i, item := range items {
		n, err := NumbersOf(ctx, item)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			first = n
		} else if !n.Type.Equal(first.Type) || !slices.Equal(n.Shape, first.Shape) {
			return nil, ErrNoNumbers
		}
		parts[i] = n.Data
	}
	if first == nil {
		return nil, ErrNoNumbers
	}
	shape := append([]int64{int64(len(items))}, first.Shape...)
	return &formats.Numbers{Type: first.Type, Shape: shape, Data: source.Concat(first.Data.Name(), parts...)}, nil
}

func inferNumbers(v value.Value) (*formats.Numbers, error) {
	items, shape, ok := value.Flatten(v)
	if !ok {
		return nil, ErrNoNumbers
	}
	n := &formats.Numbers{Type: dtype.Int64, Shape: shape, Inferred: true}
	switch {
	case slices.ContainsFunc(items, is[value.Float]):
		n.Type = dtype.Float64
	case slices.ContainsFunc(items, is[value.Uint]):
		n.Type = dtype.Uint64
	case len(items) > 0 && is[value.Bool](items[0]):
		n.Type = dtype.Boolean
	}
	data := make([]byte, 0, len(items)*n.Type.Size)
	for _, item := range items {
		if data, ok = appendItem(data, n.Type.Kind, item); !ok {
			return nil, ErrNoNumbers
		}
	}
	n.Data = source.Bytes("numbers", data)
	return n, nil
}

func is[T value.Value](v value.Value) bool {
	_, ok := v.(T)
	return ok
}

func appendItem(data []byte, kind dtype.Kind, item value.Value) (_ []byte, fits bool) {
	switch v := item.(type) {
	case value.Bool:
		if v {
			return append(data, 1), kind == dtype.Bool
		}
		return append(data, 0), kind == dtype.Bool
	case value.Int:
		if kind == dtype.Float {
			return appendItem(data, kind, value.Float(v))
		}
		return binary.LittleEndian.AppendUint64(data, uint64(v)), kind == dtype.Int || kind == dtype.Uint && v >= 0
	case value.Uint:
		if kind == dtype.Float {
			return appendItem(data, kind, value.Float(v))
		}
		return binary.LittleEndian.AppendUint64(data, uint64(v)), kind == dtype.Uint
	case value.Float:
		return binary.LittleEndian.AppendUint64(data, math.Float64bits(float64(v))), kind == dtype.Float
	}
	return data, false
}

// parseNumber reads a decimal number, or returns nil. An integer stays exact.
func parseNumber(text string) value.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n)
	} else if errors.Is(err, strconv.ErrRange) && isDigits(text[1:]) {
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return value.Uint(n)
		}
		return value.Raw(text)
	}
	// Go also reads hexadecimal and underscores, which in a table are text.
	if x, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "xX_") {
		return value.Float(x)
	}
	return nil
}

// parseUntyped reads the number or the boolean that a CSV cell spells, and else returns its text.
func parseUntyped(cell string) value.Value {
	trimmed := strings.TrimSpace(cell)
	if n := parseNumber(trimmed); n != nil {
		return n
	}
	if isTrue := strings.EqualFold(trimmed, "true"); isTrue || strings.EqualFold(trimmed, "false") {
		return value.Bool(isTrue)
	}
	return value.Text(cell)
}
