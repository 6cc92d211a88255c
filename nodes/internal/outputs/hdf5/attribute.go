package hdf5

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
)

// attributes appends a message for each of attrs, and of added, which replace those of their names.
func (w *writer) attributes(messages []byte, attrs value.Object, added ...value.Pair) []byte {
	attrs = append(slices.DeleteFunc(attrs, func(pair value.Pair) bool { return value.Object(added).Get(pair.Key) != nil }), added...)
	if len(attrs) > 0 {
		messages = w.message(messages, attributeInfoMessage, noDenseStorage)
	}
	taken := map[string]bool{}
	for i := 0; i < len(attrs) && w.err == nil; i++ {
		name := w.name(attrs[i].Key, "\x00", taken)
		body := w.attribute(name, attrs[i].Value)
		if body == nil || len(body) > maxMessage {
			body = w.attribute(name, value.Text(value.Append(nil, attrs[i].Value)))
		}
		messages = w.message(messages, attributeMessage, body)
	}
	return messages
}

// attribute returns a message of version 3, or nil unless v is one item or a regular array of like items.
func (w *writer) attribute(name string, v value.Value) []byte {
	space, datatype, data := nullDataspace, float(8), []byte(nil)
	if v != nil {
		items, shape, isRegular := value.Flatten(v)
		if !isRegular || len(shape) > maxRank || len(items) > maxMessage {
			return nil
		}
		if datatype, data = w.items(items); datatype == nil {
			return nil
		}
		space = dataspace(shape)
	}
	b := []byte{3, 0}
	for _, size := range []int{len(name) + 1, len(datatype), len(space)} {
		b = little.AppendUint16(b, uint16(size))
	}
	return slices.Concat(b, []byte{utf8Charset}, []byte(name), []byte{0}, datatype, space, data)
}

// items encodes values in the first type that holds them all exactly, or returns nil.
func (w *writer) items(items []value.Value) (datatype, data []byte) {
	for _, t := range []dtype.Type{dtype.Int64, dtype.Uint64, dtype.Float64, dtype.Boolean} {
		if data, ok := numbers(items, t); ok {
			return w.datatype(t), data
		}
	}
	if !slices.ContainsFunc(items, isNoString) {
		for _, item := range items {
			data = w.appendString(data, string(item.(value.Text)))
		}
		return variableString(), data
	}
	if text, isBytes := items[0].(value.Text); isBytes && len(items) == 1 {
		return w.datatype(dtype.Type{Kind: dtype.Void, Size: len(text)}), []byte(text)
	}
	return nil, nil
}

func isNoString(v value.Value) bool {
	text, isText := v.(value.Text)
	return !isText || !utf8.ValidString(string(text)) || strings.Contains(string(text), "\x00")
}

func numbers(items []value.Value, t dtype.Type) (data []byte, _ bool) {
	for _, item := range items {
		bits, ok := bitsOf(item, t.Kind)
		if !ok {
			return nil, false
		}
		data = little.AppendUint64(data, bits)[:len(data)+t.Size]
	}
	return data, true
}

// bitsOf reports whether a number of that kind is exactly v.
func bitsOf(v value.Value, kind dtype.Kind) (uint64, bool) {
	const exactInFloat = 1 << 53
	switch v := v.(type) {
	case value.Bool:
		if v {
			return 1, kind == dtype.Bool
		}
		return 0, kind == dtype.Bool
	case value.Float:
		return math.Float64bits(float64(v)), kind == dtype.Float
	case value.Uint:
		if v <= math.MaxInt64 {
			return bitsOf(value.Int(v), kind)
		}
		return uint64(v), kind == dtype.Uint
	case value.Int:
		if kind == dtype.Float {
			return math.Float64bits(float64(v)), -exactInFloat <= v && v <= exactInFloat
		}
		return uint64(v), kind == dtype.Int || kind == dtype.Uint && v >= 0
	}
	return 0, false
}
