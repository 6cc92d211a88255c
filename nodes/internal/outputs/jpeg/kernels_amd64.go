//go:build !purego

package jpeg

import "golang.org/x/sys/cpu"

// convert turns two lines of RGB into two of luminance, which fill luma, and half a line of each colour.
func convert(luma, blue, red []int32, upper, lower []byte) {
	done := 0
	if groups := (len(upper) - 4) / 24; cpu.X86.HasAVX2 && groups > 0 { // The loop reads 4 bytes past a group.
		vectorConvert(&luma[0], &luma[len(luma)/2], &blue[0], &red[0], &upper[0], &lower[0], groups)
		done = 8 * groups
	}
	convertFrom(done, luma, blue, red, upper, lower)
}

// transform gives a block's quantized DCT, and a bit for each coefficient that is not zero.
func transform(dst *[64]int32, plane []int32, stride int, scales *[64]float32) uint64 {
	if cpu.X86.HasAVX2 {
		return vectorTransform(dst, &plane[0], stride, scales)
	}
	return portableTransform(dst, plane, stride, scales)
}

//go:noescape
func vectorConvert(upperLuma, lowerLuma, blue, red *int32, upper, lower *byte, groups int)

//go:noescape
func vectorTransform(dst *[64]int32, plane *int32, stride int, scales *[64]float32) uint64
