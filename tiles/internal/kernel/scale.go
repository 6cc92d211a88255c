package kernel

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

const nanBits = 0x7ff8 << 48

// Scale returns the kernel that turns float64 items into item*factor + offset,
// and those that equal a missing value into NaN.
func Scale(factor, offset float64, missing []float64) Kernel {
	nan := math.Float64frombits(nanBits)
	if offset == 0 {
		offset = math.Copysign(0, -1) // Adding this changes nothing, not even -0.
	}
	return typed(func(dst, src []float64) {
		for i, v := range src {
			if dst[i] = float64(v*factor) + offset; slices.Contains(missing, v) { // The conversion forbids a fused multiply-add.
				dst[i] = nan
			}
		}
	})
}

// Masking returns k, which makes float64 of 64-bit items, with NaN for the items that have these bits.
func Masking(k Kernel, missing []uint64) Kernel {
	return Kernel{k.In, k.Out, func(dst, src []byte) {
		k.Run(dst, src)
		results := items[uint64](dst)
		for i, bits := range items[uint64](src) {
			if slices.Contains(missing, bits) {
				results[i] = nanBits
			}
		}
	}}
}

// Nearest returns what is left of x after a cast to t, which is a type of numbers.
func Nearest(t dtype.Type, x float64) float64 {
	there, _ := Cast(t, dtype.Float64, true)
	back, _ := Cast(dtype.Float64, t, true)
	k := there.Then(back)
	if k.Run == nil {
		return x
	}
	result := make([]byte, 8)
	k.Run(result, binary.LittleEndian.AppendUint64(nil, math.Float64bits(x)))
	return math.Float64frombits(binary.LittleEndian.Uint64(result))
}
