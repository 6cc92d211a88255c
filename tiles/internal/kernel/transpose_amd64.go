//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		vectorTransposes = [9]vectorTranspose{1: {16, transpose1}, 2: {16, transpose2}, 4: {8, transpose4}, 8: {4, transpose8}}
	}
}

func transpose1(dst, src *byte, dstStride, srcStride, rows int)
func transpose2(dst, src *byte, dstStride, srcStride, rows int)
func transpose4(dst, src *byte, dstStride, srcStride, rows int)
func transpose8(dst, src *byte, dstStride, srcStride, rows int)
