package dtype

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/value"
)

// Value returns one stored item as plain data, as NumPy's item does. Strings
// lose their trailing NULs, a complex number is [re, im], a structure is a list
// of its fields, and a date or a duration is its count.
func (t Type) Value(item []byte) value.Value {
	item = item[:t.Size]
	switch {
	case t.Fields != nil:
		fields := make(value.List, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Type.Values(item[f.Offset:], f.Shape)
		}
		return fields
	case t.Kind == Bool:
		return value.Bool(item[0] != 0)
	case t.Kind == Uint:
		return value.Uint(t.word(item))
	case t.Kind == Int, t.Kind == Datetime, t.Kind == Timedelta:
		unused := 64 - 8*t.Size
		return value.Int(int64(t.word(item)<<unused) >> unused)
	case t.Kind == Float && t.Size <= 8:
		return value.Float(t.float(t.word(item)))
	case t.Kind == Float:
		return value.Float(longDouble(item, t.Big))
	case t.Kind == Complex:
		return Type{Kind: Float, Size: t.Size / 2, Big: t.Big}.Values(item, []int64{2})
	case t.Kind == Unicode:
		var text strings.Builder
		for ; len(item) > 0; item = item[4:] {
			text.WriteRune(rune(t.word(item[:4])))
		}
		return value.Text(strings.TrimRight(text.String(), "\x00"))
	case t.Kind == Bytes:
		return value.Text(bytes.TrimRight(item, "\x00"))
	}
	return value.Text(item)
}

// Values returns items in C order as lists nested by shape. data holds them all.
func (t Type) Values(data []byte, shape []int64) value.Value {
	if len(shape) == 0 {
		return t.Value(data)
	}
	stride := Field{Shape: shape[1:]}.Count() * t.Size
	list := make(value.List, shape[0])
	for i := range list {
		list[i] = t.Values(data[i*stride:], shape[1:])
	}
	return list
}

func (t Type) word(b []byte) uint64 { return Word(b, t.Big) }

// Word reads an unsigned integer of up to 8 bytes.
func Word(b []byte, big bool) (bits uint64) {
	for i, c := range b {
		if big {
			i = len(b) - 1 - i
		}
		bits |= uint64(c) << (8 * i)
	}
	return bits
}

// PutWord writes the low bytes of n to all of dst.
func PutWord(dst []byte, n uint64, big bool) {
	for i := range dst {
		if big {
			i = len(dst) - 1 - i
		}
		dst[i], n = byte(n), n>>8
	}
}

func (t Type) float(bits uint64) float64 {
	switch {
	case t.Narrow != "":
		return float64(t.Narrow.Widen(uint16(bits)))
	case t.Size == 2:
		return float64(WidenHalf(uint16(bits)))
	case t.Size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// longDouble returns the float64 that is nearest to an x87 long double: 64 bits
// of mantissa, 15 of exponent and a sign, then padding.
func longDouble(item []byte, bigEndian bool) float64 {
	const bias, special = 16383, 0x7fff
	if bigEndian {
		item = slices.Clone(item)
		slices.Reverse(item)
	}
	mantissa, top := Word(item[:8], false), int(Word(item[8:10], false))
	x := math.Inf(1)
	if exponent := top & special; exponent != special {
		exact := new(big.Float).SetUint64(mantissa)
		x, _ = exact.SetMantExp(exact, max(exponent, 1)-bias-63).Float64()
	} else if mantissa<<1 != 0 {
		return math.NaN()
	}
	if top > special {
		return -x
	}
	return x
}

// WidenHalf returns the float32 that an IEEE half's bits equal. A NaN keeps its payload.
func WidenHalf(bits uint16) float32 {
	sign, exponent, fraction := uint32(bits>>15)<<31, uint32(bits>>10&0x1f), uint32(bits&0x3ff)
	switch exponent {
	case 0:
		return math.Float32frombits(sign | math.Float32bits(float32(fraction)/(1<<24)))
	case 0x1f:
		return math.Float32frombits(sign | 0xff<<23 | fraction<<13)
	}
	return math.Float32frombits(sign | (exponent+127-15)<<23 | fraction<<13)
}

// Widen returns the float32 that a narrow float's bits equal.
func (n Narrow) Widen(bits uint16) float32 {
	switch {
	case n == BFloat16:
		return math.Float32frombits(uint32(bits) << 16)
	case n == Float8E5M2 && bits&0x7f == 0x7d: // torch makes the signalling NaN quiet.
		return WidenHalf((bits | 2) << 8)
	case n == Float8E5M2:
		return WidenHalf(bits << 8)
	case n == Float8E4M3FNUZ:
		return widenFNUZ(bits, 3, 8)
	case n == Float8E5M2FNUZ:
		return widenFNUZ(bits, 2, 16)
	case n == Float8E8M0FNU && bits == 0xff:
		return math.Float32frombits(torchNaN)
	case n == Float8E8M0FNU:
		return float32(math.Ldexp(1, int(bits)-127))
	case bits&0x7f == 0x7f: // E4M3FN has one NaN of each sign and no infinity.
		return math.Float32frombits(uint32(bits>>7)<<31 | 0x7ff00000)
	}
	// Read as a half, whose bias is 8 more, subnormals too are 2^8 too small.
	return WidenHalf(bits>>7<<15|bits&0x7f<<7) * (1 << 8)
}

// torchNaN is what torch widens the NaN of a type to that has only one.
const torchNaN = 0x7f800001

// widenFNUZ reads a float8 that has no infinity, and NaN in place of -0.
func widenFNUZ(bits uint16, fractionBits, bias int) float32 {
	if bits == 0x80 {
		return math.Float32frombits(torchNaN)
	}
	exponent, fraction := int(bits&0x7f)>>fractionBits, int(bits)&(1<<fractionBits-1)
	if exponent > 0 {
		fraction |= 1 << fractionBits
	}
	if bits&0x80 != 0 {
		fraction = -fraction
	}
	return float32(math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits))
}
