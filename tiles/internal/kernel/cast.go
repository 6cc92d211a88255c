package kernel

import (
	"math"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

// Cast returns NumPy's astype between two shown types, except that a float
// beyond an integer's range saturates and NaN gives 0. With clip, integers
// saturate too. It reports false unless both are numbers, or one is a number
// and the other a date or a duration, which stands for its count.
func Cast(to, from dtype.Type, clip bool) (Kernel, bool) {
	switch {
	case to.Equal(from):
		return Kernel{}, true
	case isTime(from) && isNumber(to):
		from = dtype.Int64
	case isTime(to) && isNumber(from):
		to = dtype.Int64
	case !isNumber(to) || !isNumber(from):
		return Kernel{}, false
	}
	return cast(to, from, clip), true
}

func isTime(t dtype.Type) bool { return t.Kind == dtype.Datetime || t.Kind == dtype.Timedelta }

// isNumber leaves out long doubles, whose layout depends on who wrote them.
func isNumber(t dtype.Type) bool {
	switch t.Kind {
	case dtype.Bool, dtype.Int, dtype.Uint, dtype.Float, dtype.Complex:
		return t.Narrow == "" && t.WordSize() <= 8
	default:
		return false
	}
}

// partOf returns the type of a complex number's halves.
func partOf(t dtype.Type) dtype.Type { return dtype.Type{Kind: dtype.Float, Size: t.Size / 2} }

// cast takes the types that Go lacks through the nearest one that it has.
func cast(to, from dtype.Type, clip bool) Kernel {
	switch {
	case to.Equal(from):
		return Kernel{}
	case from.Kind == dtype.Bool:
		return nonzero(dtype.Uint8).Then(cast(to, dtype.Uint8, clip))
	case to.Kind == dtype.Bool:
		return nonzero(from)
	case from.Kind == dtype.Complex && to.Kind == dtype.Complex:
		return cast(partOf(to), partOf(from), clip)
	case from.Kind == dtype.Complex:
		return realPart(from).Then(cast(to, partOf(from), clip))
	case to.Kind == dtype.Complex:
		return cast(partOf(to), from, clip).Then(withImaginary(to))
	case from.Equal(dtype.Float16):
		return each(dtype.WidenHalf).accelerate("<f2 to <f4").Then(cast(to, dtype.Float32, clip))
	case to.Equal(dtype.Float16) && from.Equal(dtype.Float64):
		return each(toHalf)
	case to.Equal(dtype.Float16): // An integer that float32 rounds is infinite as a half.
		narrow := each(func(v float32) uint16 { return toHalf(float64(v)) })
		return cast(dtype.Float32, from, clip).Then(narrow.accelerate("<f4 to <f2"))
	}
	clip = to.Kind != dtype.Float && (clip || from.Kind == dtype.Float)
	name := from.String() + " to " + to.String()
	if clip {
		name += " clipped"
	}
	return casts[from.String()](to, clip).accelerate(name)
}

var casts = map[string]func(to dtype.Type, clip bool) Kernel{
	"|i1": castFrom[int8], "<i2": castFrom[int16], "<i4": castFrom[int32], "<i8": castFrom[int64],
	"|u1": castFrom[uint8], "<u2": castFrom[uint16], "<u4": castFrom[uint32], "<u8": castFrom[uint64],
	"<f4": castFrom[float32], "<f8": castFrom[float64],
}

func castFrom[S number](to dtype.Type, clip bool) Kernel {
	switch to.String() {
	case "|i1":
		return toInteger[int8, S](clip, math.MinInt8, math.MaxInt8)
	case "<i2":
		return toInteger[int16, S](clip, math.MinInt16, math.MaxInt16)
	case "<i4":
		return toInteger[int32, S](clip, math.MinInt32, math.MaxInt32)
	case "<i8":
		return toInteger[int64, S](clip, math.MinInt64, math.MaxInt64)
	case "|u1":
		return toInteger[uint8, S](clip, 0, math.MaxUint8)
	case "<u2":
		return toInteger[uint16, S](clip, 0, math.MaxUint16)
	case "<u4":
		return toInteger[uint32, S](clip, 0, math.MaxUint32)
	case "<u8":
		return toInteger[uint64, S](clip, 0, math.MaxUint64)
	case "<f4":
		return typed(convert[float32, S])
	}
	return typed(convert[float64, S])
}

func convert[D, S number](dst []D, src []S) {
	for i, v := range src {
		dst[i] = D(v)
	}
}

func toInteger[D integer, S number](clip bool, least, most D) Kernel {
	if !clip {
		return typed(convert[D, S])
	}
	if isFloat := S(1)/2 != 0; isFloat {
		return typed(func(dst []D, src []S) { clipFloats(dst, src, least, most) })
	}
	return typed(func(dst []D, src []S) {
		for i, v := range src {
			if v < 0 {
				dst[i] = D(max(int64(v), int64(least)))
			} else {
				dst[i] = D(min(uint64(v), uint64(most)))
			}
		}
	})
}

// clipFloats relies on high rounding up, to a power of two, where it is inexact.
func clipFloats[D integer, S number](dst []D, src []S, least, most D) {
	low, high := S(least), S(most)
	for i, v := range src {
		switch {
		case v >= high:
			dst[i] = most
		case v > low:
			dst[i] = D(v)
		case v <= low:
			dst[i] = least
		default: // NaN
			dst[i] = 0
		}
	}
}

func nonzero(t dtype.Type) Kernel {
	switch {
	case t.Kind == dtype.Complex:
		return nonzero(partOf(t)).Then(nonzero(dtype.Uint16))
	case t.Size == 1:
		return anyBit[uint8](t)
	case t.Size == 2:
		return anyBit[uint16](t)
	case t.Size == 4:
		return anyBit[uint32](t)
	}
	return anyBit[uint64](t)
}

func anyBit[S uint8 | uint16 | uint32 | uint64](t dtype.Type) Kernel {
	mask := ^S(0)
	if t.Kind == dtype.Float {
		mask >>= 1 // -0 is false.
	}
	return typed(func(dst []bool, src []S) {
		for i, v := range src {
			dst[i] = v&mask != 0
		}
	})
}

func realPart(t dtype.Type) Kernel {
	if t.Size == 8 {
		return each(func(v [2]float32) float32 { return v[0] })
	}
	return each(func(v [2]float64) float64 { return v[0] })
}

func withImaginary(t dtype.Type) Kernel {
	if t.Size == 8 {
		return each(func(v float32) [2]float32 { return [2]float32{v} })
	}
	return each(func(v float64) [2]float64 { return [2]float64{v} })
}

// toHalf returns the bits of the nearest IEEE half, ties to even.
func toHalf(v float64) uint16 {
	const infinity, quiet = 0x7c00, 0x200
	bits, size := math.Float64bits(v), math.Abs(v)
	sign := uint16(bits>>63) << 15
	switch {
	case math.IsNaN(v):
		return sign | infinity | quiet | uint16(bits>>42&0x3ff)
	case size >= 65520:
		return sign | infinity
	case size < 0x1p-14:
		return sign | uint16(math.RoundToEven(size*0x1p24))
	}
	bits = math.Float64bits(size) - (1023-15)<<52
	return sign | uint16((bits+(1<<41-1)+bits>>42&1)>>42)
}
