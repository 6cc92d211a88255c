//go:build !purego

package codec

import "golang.org/x/sys/cpu"

// vector is how many bytes of each plane a kernel takes at a time.
const vector = 32

// interleaveFast does as much of interleave as a kernel can, and returns how
// many items that was.
func interleaveFast(dst, src []byte, size, items int) int {
	n := items &^ (vector - 1)
	if n == 0 || !cpu.X86.HasAVX2 {
		return 0
	}
	switch size {
	case 2:
		interleave2AVX2(&dst[0], &src[0], items, n)
	case 4:
		interleave4AVX2(&dst[0], &src[0], items, n)
	case 8:
		interleave8AVX2(&dst[0], &src[0], items, n)
	default:
		return 0
	}
	return n
}

// transposeBitsFast does as much of transposeBits as the kernel can, and
// returns how many bytes of each row that was.
func transposeBitsFast(dst, src []byte) int {
	row := len(src) / 8
	n := row &^ (vector - 1)
	if n == 0 || !cpu.X86.HasAVX2 {
		return 0
	}
	transposeBitsAVX2(&dst[0], &src[0], row, n)
	return n
}

// Each kernel reads n bytes, a positive multiple of vector, from planes that
// lie stride apart.

//go:noescape
func interleave2AVX2(dst, src *byte, stride, n int)

//go:noescape
func interleave4AVX2(dst, src *byte, stride, n int)

//go:noescape
func interleave8AVX2(dst, src *byte, stride, n int)

//go:noescape
func transposeBitsAVX2(dst, src *byte, stride, n int)
