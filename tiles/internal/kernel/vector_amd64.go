//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func init() {
	if !cpu.X86.HasAVX2 { // Every processor with AVX2 has F16C too.
		return
	}
	vectorDivide = divideFloat32
	vectorLoops = map[string]loop{
		"swap 2":             swap2,
		"swap 4":             swap4,
		"swap 8":             swap8,
		"|u1 to <u2":         uint8ToUint16,
		"|u1 to <i8":         uint8ToInt64,
		"<u2 to |u1":         uint16ToUint8,
		"<u2 to <i4":         uint16ToInt32,
		"<u2 to <u8":         uint16ToUint64,
		"<u4 to <u8":         uint32ToUint64,
		"<i2 to <i8":         int16ToInt64,
		"<i4 to <i8":         int32ToInt64,
		"<i4 to <f4":         int32ToFloat32,
		"<i4 to <f8":         int32ToFloat64,
		"<f4 to <f8":         float32ToFloat64,
		"|u1 to <f4":         uint8ToFloat32,
		"|i1 to <f4":         int8ToFloat32,
		"<u2 to <f4":         uint16ToFloat32,
		"<i2 to <f4":         int16ToFloat32,
		"|u1 to <f8":         uint8ToFloat64,
		"<u2 to <f8":         uint16ToFloat64,
		"<i2 to <f8":         int16ToFloat64,
		"<f8 to <f4":         float64ToFloat32,
		"widen bfloat16":     bfloat16ToFloat32,
		"<f2 to <f4":         float16ToFloat32,
		"<f4 to <f2":         float32ToFloat16,
		"<f4 to |u1 clipped": clipFloat32ToUint8,
		"<f4 to <u2 clipped": clipFloat32ToUint16,
		"<u2 to |u1 clipped": clipUint16ToUint8,
		"mean of 1 <i2":      monoInt16,
		"mean of 2 <i2":      stereoInt16,
		"<f4 to PCM":         float32ToPCM,
	}
}

func swap2(dst, src []byte)
func swap4(dst, src []byte)
func swap8(dst, src []byte)
func uint8ToUint16(dst, src []byte)
func uint8ToInt64(dst, src []byte)
func uint16ToUint8(dst, src []byte)
func uint16ToInt32(dst, src []byte)
func uint16ToUint64(dst, src []byte)
func uint32ToUint64(dst, src []byte)
func int16ToInt64(dst, src []byte)
func int32ToInt64(dst, src []byte)
func int32ToFloat32(dst, src []byte)
func int32ToFloat64(dst, src []byte)
func float32ToFloat64(dst, src []byte)
func uint8ToFloat32(dst, src []byte)
func int8ToFloat32(dst, src []byte)
func uint16ToFloat32(dst, src []byte)
func int16ToFloat32(dst, src []byte)
func uint8ToFloat64(dst, src []byte)
func uint16ToFloat64(dst, src []byte)
func int16ToFloat64(dst, src []byte)
func float64ToFloat32(dst, src []byte)
func bfloat16ToFloat32(dst, src []byte)
func float16ToFloat32(dst, src []byte)
func float32ToFloat16(dst, src []byte)
func clipFloat32ToUint8(dst, src []byte)
func clipFloat32ToUint16(dst, src []byte)
func clipUint16ToUint8(dst, src []byte)
func monoInt16(dst, src []byte)
func stereoInt16(dst, src []byte)
func float32ToPCM(dst, src []byte)
func divideFloat32(dst, src []byte, by float32)
