//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func init() {
	if !cpu.X86.HasAVX2 {
		return
	}
	vectorFolds = map[string]vectorFold{
		"sum |u1": sumUint8, "sum <u2": sumUint16, "sum <u4": sumUint32, "sum <u8": sumInt64,
		"sum |i1": sumInt8, "sum <i2": sumInt16, "sum <i4": sumInt32, "sum <i8": sumInt64,
		"sum <f4": sumFloat32, "sum <f8": sumFloat64,
		"min |u1": minUint8, "min <u2": minUint16, "min <u4": minUint32,
		"min |i1": minInt8, "min <i2": minInt16, "min <i4": minInt32,
		"min <f4": minFloat32, "min <f8": minFloat64,
		"max |u1": maxUint8, "max <u2": maxUint16, "max <u4": maxUint32,
		"max |i1": maxInt8, "max <i2": maxInt16, "max <i4": maxInt32,
		"max <f4": maxFloat32, "max <f8": maxFloat64,
	}
	vectorBins = map[string]map[int]loop{
		"|u1": {2: sumUint8By2, 4: sumUint8By4, 8: sumUint8By8},
		"<u2": {2: sumUint16By2, 4: sumUint16By4},
	}
}

func sumUint8(acc, src []byte, rows, stride int)
func sumUint16(acc, src []byte, rows, stride int)
func sumUint32(acc, src []byte, rows, stride int)
func sumInt8(acc, src []byte, rows, stride int)
func sumInt16(acc, src []byte, rows, stride int)
func sumInt32(acc, src []byte, rows, stride int)
func sumInt64(acc, src []byte, rows, stride int)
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
func sumUint8By2(acc, src []byte)
func sumUint8By4(acc, src []byte)
func sumUint8By8(acc, src []byte)
func sumUint16By2(acc, src []byte)
func sumUint16By4(acc, src []byte)
