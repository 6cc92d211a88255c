package txt

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/textfile"
)

// A number writes the items of one type, aligned to the right of width bytes.
type number struct {
	width int
	put   func(dst, item []byte)
}

var little = binary.LittleEndian

// numberOf gives floats the 5, 9 or 17 digits that tell every value of their type
// apart, even for a reader that rounds twice, through float64.
func numberOf(t dtype.Type) number {
	switch {
	case textfile.IsText(t):
		return number{}
	case t.Equal(dtype.Float16):
		return number{len("-6.5504e+04"), func(dst, item []byte) { putFloat(dst, float64(dtype.WidenHalf(little.Uint16(item))), 5) }}
	case t.Equal(dtype.Float32):
		return number{float32Width, putFloat32}
	case t.Kind == dtype.Float:
		return number{len("-1.7976931348623157e+308"), func(dst, item []byte) { putFloat(dst, math.Float64frombits(little.Uint64(item)), 17) }}
	}
	longest := strconv.FormatInt(math.MinInt64>>(64-8*t.Size), 10)
	switch t.Kind {
	case dtype.Uint:
		longest = strconv.FormatUint(math.MaxUint64>>(64-8*t.Size), 10)
	case dtype.Bool:
		longest = "1"
	}
	return number{len(longest), func(dst, item []byte) { alignRight(dst, textfile.AppendInteger(dst[:0], t.Kind, item)) }}
}

// alignRight allows text to lie at the start of dst.
func alignRight(dst, text []byte) {
	blanks := len(dst) - len(text)
	copy(dst[blanks:], text)
	for i := range blanks {
		dst[i] = ' '
	}
}

func putFloat(dst []byte, x float64, digits int) {
	if math.IsInf(x, 1) { // MATLAB spells it without a sign.
		alignRight(dst, []byte("Inf"))
		return
	}
	alignRight(dst, strconv.AppendFloat(dst[:0], x, 'e', digits-1, 64))
}

const float32Width = len("-3.40282347e+38")

func putFloat32(dst, item []byte) {
	var text [float32Width + 1]byte
	portableFloat32s(text[:], item)
	copy(dst, text[:])
}

// portableFloat32s is putFloat made fast for the benchmark text_matrix, with a space after each
// number. The nine digits are one product in float64, whose error is far below the last of them.
func portableFloat32s(dst, items []byte) {
	for i := range len(items) / 4 {
		bits, text := little.Uint32(items[4*i:4*i+4]), (*[float32Width + 1]byte)(dst[(float32Width+1)*i:])
		x := float64(math.Float32frombits(bits &^ (1 << 31)))
		if !(x <= math.MaxFloat32) {
			putFloat(text[:float32Width], float64(math.Float32frombits(bits)), 9)
			text[float32Width] = ' '
			continue
		}
		exponent := 0
		if x != 0 {
			// 1233/4096 is just under log10(2), so this is the exponent or one less. A branch could not predict which.
			exponent = (int(math.Float64bits(x)>>52) - 1023) * 1233 >> 12
			exponent += int((1e9 - 1 - uint64(nineDigits(x, exponent))) >> 63)
		}
		digits := nineDigits(x, exponent)
		little.PutUint32(text[:], ' '+bits>>31*('-'-' ')|('0'+digits/1e8)<<8|'.'<<16)
		little.PutUint64(text[3:], eightDigits(digits%1e8))
		little.PutUint32(text[11:], exponents[exponent-minExponent])
		text[float32Width] = ' '
	}
}

// eightDigits returns the text of n as a little-endian word. It splits n into two
// lanes of four digits, and then every lane at once into halves, twice.
func eightDigits(n uint32) uint64 {
	fours := uint64(n/1e4) | uint64(n%1e4)<<32
	high := fours * 10486 >> 20 & 0x7f0000007f // each lane over 100
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f // each lane over 10
	return high | (twos-10*high)<<8 | 0x3030303030303030
}

// nineDigits rounds to even by adding 2^52, which leaves the integer in a float's last bits.
func nineDigits(x float64, exponent int) uint32 {
	return uint32(math.Float64bits(float64(x*toNineDigits[exponent-minExponent]) + 1<<52))
}

const minExponent, maxExponent = -45, 39

// For each exponent these hold the factor that gives nine digits, and its own text.
var toNineDigits, exponents = func() (powers [maxExponent - minExponent + 1]float64, text [maxExponent - minExponent + 1]uint32) {
	for i := range powers {
		powers[i], text[i] = math.Pow10(8-minExponent-i), little.Uint32(fmt.Appendf(nil, "e%+03d", minExponent+i))
	}
	return powers, text
}()
