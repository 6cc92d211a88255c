//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func init() {
	if !cpu.X86.HasAVX2 {
		return
	}
	vectorFolds = map[string]vectorFold{
		"|u1 in <u2": sumUint8In16, "<u2 in <u2": sum16,
		"|u1 in <u4": sumUint8In32, "<u2 in <u4": sumUint16In32, "<u4 in <u4": sum32,
		"|u1 in <u8": sumUint8In64, "<u2 in <u8": sumUint16In64, "<u4 in <u8": sumUint32In64, "<u8 in <u8": sum64,
		"|i1 in <i2": sumInt8In16, "<i2 in <i2": sum16,
		"|i1 in <i4": sumInt8In32, "<i2 in <i4": sumInt16In32, "<i4 in <i4": sum32,
		"|i1 in <i8": sumInt8In64, "<i2 in <i8": sumInt16In64, "<i4 in <i8": sumInt32In64, "<i8 in <i8": sum64,
		"<f4 in <f8": sumFloat32, "<f8 in <f8": sumFloat64,
		"min |u1": minUint8, "min <u2": minUint16, "min <u4": minUint32,
		"min |i1": minInt8, "min <i2": minInt16, "min <i4": minInt32,
		"min <f4": minFloat32, "min <f8": minFloat64,
		"max |u1": maxUint8, "max <u2": maxUint16, "max <u4": maxUint32,
		"max |i1": maxInt8, "max <i2": maxInt16, "max <i4": maxInt32,
		"max <f4": maxFloat32, "max <f8": maxFloat64,
	}
	vectorBins = map[string]map[int]loop{
		"|u1 in <u2": {2: sumUint8By2In16, 4: sumUint8By4In16, 8: sumUint8By8In16},
		"|u1 in <u4": {2: sumUint8By2In32, 4: sumUint8By4In32, 8: sumUint8By8In32},
		"<u2 in <u4": {2: sumUint16By2In32, 4: sumUint16By4In32},
	}
}

func sumUint8In16(acc, src []byte, rows, stride int)
func sum16(acc, src []byte, rows, stride int)
func sumUint8In32(acc, src []byte, rows, stride int)
func sumUint16In32(acc, src []byte, rows, stride int)
func sum32(acc, src []byte, rows, stride int)
func sumUint8In64(acc, src []byte, rows, stride int)
func sumUint16In64(acc, src []byte, rows, stride int)
func sumUint32In64(acc, src []byte, rows, stride int)
func sum64(acc, src []byte, rows, stride int)
func sumInt8In16(acc, src []byte, rows, stride int)
func sumInt8In32(acc, src []byte, rows, stride int)
func sumInt16In32(acc, src []byte, rows, stride int)
func sumInt8In64(acc, src []byte, rows, stride int)
func sumInt16In64(acc, src []byte, rows, stride int)
func sumInt32In64(acc, src []byte, rows, stride int)
func sumFloat32(acc, src []byte, rows, stride int)
func sumFloat64(acc, src []byte, rows, stride int)
func minUint8(acc, src []byte, rows, stride int)
func minUint16(acc, src []byte, rows, stride int)
func minUint32(acc, src []byte, rows, stride int)
func minInt8(acc, src []byte, rows, stride int)
func minInt16(acc, src []byte, rows, stride int)
func minInt32(acc, src []byte, rows, stride int)
func minFloat32(acc, src []byte, rows, stride int)
func minFloat64(acc, src []byte, rows, stride int)
func maxUint8(acc, src []byte, rows, stride int)
func maxUint16(acc, src []byte, rows, stride int)
func maxUint32(acc, src []byte, rows, stride int)
func maxInt8(acc, src []byte, rows, stride int)
func maxInt16(acc, src []byte, rows, stride int)
func maxInt32(acc, src []byte, rows, stride int)
func maxFloat32(acc, src []byte, rows, stride int)
func maxFloat64(acc, src []byte, rows, stride int)
func sumUint8By2In16(acc, src []byte)
func sumUint8By4In16(acc, src []byte)
func sumUint8By8In16(acc, src []byte)
func sumUint8By2In32(acc, src []byte)
func sumUint8By4In32(acc, src []byte)
func sumUint8By8In32(acc, src []byte)
func sumUint16By2In32(acc, src []byte)
func sumUint16By4In32(acc, src []byte)
