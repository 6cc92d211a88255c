//go:build !purego

package shaping

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		vectors.uint8, vectors.int16, vectors.uint16 = correctUint8, correctInt16, correctUint16
		vectors.float32, vectors.float64 = correctFloat32, correctFloat64
	}
}

//go:noescape
func correctUint8(dst, raw, dark, gain *byte, n int64)

//go:noescape
func correctInt16(dst, raw, dark, gain *byte, n int64)

//go:noescape
func correctUint16(dst, raw, dark, gain *byte, n int64)

//go:noescape
func correctFloat32(dst, raw, dark, gain *byte, n int64)

//go:noescape
func correctFloat64(dst, raw, dark, gain *byte, n int64)
