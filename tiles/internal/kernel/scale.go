package kernel

import (
	"math"
	"slices"
)

// Scale returns the kernel that turns float64 items into item*factor + offset,
// and those that equal a missing value into NaN.
func Scale(factor, offset float64, missing []float64) Kernel {
	nan := math.Float64frombits(0x7ff8 << 48)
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
