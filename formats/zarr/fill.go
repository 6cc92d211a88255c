package zarr

import (
	"encoding/base64"
	"math"
	"sort"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// fillItem returns a fill value as one stored item, or nil for zeros.
func fillItem(t dtype.Type, fill value.Value) ([]byte, error) {
	if fill == nil && (t.Kind == dtype.Datetime || t.Kind == dtype.Timedelta) {
		fill = value.Text("NaT") // as zarr-python reads it
	} else if fill == nil {
		return nil, nil
	}
	item := make([]byte, t.Size)
	if !putFill(item, t, fill) {
		if t.Size > 8 || t.Fields != nil || t.Unit != "" { // Writers spell these in ways of their own.
			return nil, fault.Unsupportedf("arrayfs does not read the fill_value %.80s as an item of %.80s", value.Append(nil, fill), t)
		}
		return nil, badField("fill_value", fill)
	}
	return item, nil
}

// putFill writes to an item of zeros, and reports whether fill is of its type.
func putFill(item []byte, t dtype.Type, fill value.Value) bool {
	var bits uint64
	var ok bool
	switch t.Kind {
	case dtype.Bytes, dtype.Void:
		return putBytes(item, t, fill)
	case dtype.Unicode:
		return putUnicode(item, t.Big, fill)
	case dtype.Complex:
		parts, isPair := fill.(value.List)
		if !isPair {
			parts = value.List{fill, value.Int(0)}
		}
		half := dtype.Type{Kind: dtype.Float, Size: t.Size / 2, Big: t.Big}
		return len(parts) == 2 && putFill(item[:half.Size], half, parts[0]) && putFill(item[half.Size:], half, parts[1])
	case dtype.Float:
		bits, ok = floatBits(t, fill)
	default:
		bits, ok = integerBits(t, fill)
	}
	dtype.PutWord(item, bits, t.Big)
	return ok
}

// putBytes reads base64, a list of bytes, or a structure's fields by name.
func putBytes(item []byte, t dtype.Type, fill value.Value) bool {
	switch fill := fill.(type) {
	case value.Text:
		data, err := base64.StdEncoding.DecodeString(string(fill))
		copy(item, data)
		return err == nil && (t.Kind == dtype.Bytes || len(data) == len(item) || len(data) == 0)
	case value.List:
		ok := len(fill) == len(item)
		for i := 0; ok && i < len(item); i++ {
			ok = putFill(item[i:i+1], dtype.Uint8, fill[i])
		}
		return ok
	case value.Object:
		ok := t.Fields != nil
		for _, f := range t.Fields {
			ok = ok && f.Shape == nil && putFill(item[f.Offset:][:f.Type.Size], f.Type, fill.Get(f.Name))
		}
		return ok
	}
	return fill == value.Int(0)
}

// putUnicode takes a number as its digits, as NumPy does.
func putUnicode(item []byte, big bool, fill value.Value) bool {
	text, ok := fill.(value.Text)
	if n, isNumber := fill.(value.Int); isNumber {
		text, ok = value.Text(strconv.Itoa(int(n))), true
	}
	for i, r := range []rune(text) {
		if 4*i < len(item) {
			dtype.PutWord(item[4*i:][:4], uint64(r), big)
		}
	}
	return ok
}

func integerBits(t dtype.Type, fill value.Value) (uint64, bool) {
	var digits string
	switch fill := fill.(type) {
	case value.Bool:
		if digits = "0"; fill {
			digits = "1"
		}
	case value.Float:
		digits = strconv.FormatFloat(float64(fill)+0, 'f', -1, 64)
	case value.Text:
		if digits = string(fill); digits == "NaT" && (t.Kind == dtype.Datetime || t.Kind == dtype.Timedelta) {
			return 1 << 63, true
		}
	default:
		digits = string(value.Append(nil, fill))
	}
	if t.Kind == dtype.Uint || t.Kind == dtype.Bool {
		n, err := strconv.ParseUint(digits, 10, 8*t.Size)
		return n, err == nil && (t.Kind == dtype.Uint || n <= 1)
	}
	n, err := strconv.ParseInt(digits, 10, 8*t.Size)
	return uint64(n), err == nil
}

// number reads a JSON number, or the text of one, such as "NaN" or "-Infinity".
func number(v value.Value) (float64, bool) {
	text := strings.Trim(string(value.Append(nil, v)), `"`)
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil
}

func floatBits(t dtype.Type, fill value.Value) (uint64, bool) {
	x, ok := number(fill)
	if math.IsNaN(x) {
		x = math.Float64frombits(0x7ff8000000000000)
	}
	if text, _ := fill.(value.Text); strings.HasPrefix(string(text), "0x") {
		// The number of digits says which float they are the bits of.
		bits, err := strconv.ParseUint(string(text[2:]), 16, 64)
		switch len(text) - 2 {
		case 2 * t.Size:
			return bits, err == nil
		case 4:
			x = float64(dtype.WidenHalf(uint16(bits)))
		case 8:
			x = float64(math.Float32frombits(uint32(bits)))
		case 16:
			x = math.Float64frombits(bits)
		default:
			return 0, false
		}
		ok = err == nil
	}
	switch {
	case t.Size > 8: // A long double's layout depends on its writer.
		return 0, ok && math.Float64bits(x) == 0
	case t.Size < 4:
		return smallFloatBits(t, x), ok
	case t.Size == 4:
		return uint64(math.Float32bits(float32(x))), ok
	}
	return math.Float64bits(x), ok
}

// smallFloats has the bits of the quiet NaN and of what lies after the largest
// finite value, for half floats and the narrow ones.
var smallFloats = map[dtype.Narrow]struct{ nan, overflow int }{
	"":                 {0x7e00, 0x7c00},
	dtype.BFloat16:     {0x7fc0, 0x7f80},
	dtype.Float8E5M2:   {0x7e, 0x7c},
	dtype.Float8E4M3FN: {0x7f, 0x7f},
}

// smallFloatBits rounds to the nearest, and ties to even. Bits ascend with the
// values that they stand for, so it searches the midpoints between them.
func smallFloatBits(t dtype.Type, x float64) uint64 {
	limits := smallFloats[t.Narrow]
	if math.IsNaN(x) {
		return uint64(limits.nan)
	}
	widen := func(bits int) float64 {
		if t.Narrow == "" {
			return float64(dtype.WidenHalf(uint16(bits)))
		}
		return float64(t.Narrow.Widen(uint16(bits)))
	}
	bits := sort.Search(limits.overflow, func(bits int) bool {
		lower := min(bits, limits.overflow-2) // The last step is as long as the one before.
		midpoint := widen(bits) + (widen(lower+1)-widen(lower))/2
		return math.Abs(x) < midpoint || math.Abs(x) == midpoint && bits%2 == 0
	})
	if math.Signbit(x) {
		bits |= 1 << (8*t.Size - 1)
	}
	return uint64(bits)
}
