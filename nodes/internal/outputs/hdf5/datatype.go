package hdf5

import (
	"math/bits"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// A datatype begins with its version and class, 24 bits of flags, and its size.
const (
	integerClass  = 0x10
	floatClass    = 0x11
	stringClass   = 0x13
	opaqueClass   = 0x15
	variableClass = 0x19
	compoundClass = 0x36
	enumClass     = 0x38
	arrayClass    = 0x3a
)

func typeHeader(class byte, flags, size int) []byte {
	return little.AppendUint32(little.AppendUint32(nil, uint32(class)|uint32(flags)<<8), uint32(size))
}

// floatBits are the widths of the exponent and the mantissa, by a float's size.
var floatBits = map[int][2]int{2: {5, 10}, 4: {8, 23}, 8: {11, 52}, 16: {15, 64}}

// datatype describes a little-endian type as h5py does, so that h5py gives it back.
func (w *writer) datatype(t dtype.Type) []byte {
	if t.Size == 0 || t.Kind == dtype.Float && floatBits[t.Size][0] == 0 {
		w.fail(outputs.CannotHold("HDF5", t, "view/uint8/"))
		return nil
	}
	if len(t.Fields) > 0 {
		return w.compound(t)
	}
	switch t.Kind {
	case dtype.Uint:
		return integer(0, t.Size)
	case dtype.Int:
		const signed = 8
		return integer(signed, t.Size)
	case dtype.Float:
		return float(t.Size)
	case dtype.Bool:
		return append(append(typeHeader(enumClass, 2, 1), w.datatype(dtype.Int8)...), "FALSE\x00TRUE\x00\x00\x01"...)
	case dtype.Complex:
		half := dtype.Type{Kind: dtype.Float, Size: t.Size / 2}
		return w.compound(dtype.Type{Size: t.Size, Fields: []dtype.Field{{Name: "r", Type: half}, {Name: "i", Type: half, Offset: half.Size}}})
	case dtype.Bytes:
		const nullPadded = 1
		return typeHeader(stringClass, nullPadded, t.Size)
	case dtype.Void:
		return typeHeader(opaqueClass, 0, t.Size)
	}
	// HDF5 has no dates or UTF-32. This tag is that of h5py.opaque_dtype.
	tag := "NUMPY:" + t.String()
	tag += strings.Repeat("\x00", 8-len(tag)%8)
	return append(typeHeader(opaqueClass, len(tag), t.Size), tag...)
}

func integer(flags, size int) []byte {
	return little.AppendUint16(append(typeHeader(integerClass, flags, size), 0, 0), uint16(8*size))
}

func float(size int) []byte {
	exponent, mantissa := floatBits[size][0], floatBits[size][1]
	sign, impliedBit := exponent+mantissa, 0x20
	if size == 16 { // An x87 long double stores its leading bit.
		impliedBit = 0
	}
	b := append(typeHeader(floatClass, impliedBit|sign<<8, size), 0, 0, byte(sign+1), 0, byte(mantissa), byte(exponent), 0, byte(mantissa))
	return little.AppendUint32(b, 1<<(exponent-1)-1)
}

// variableString is UTF-8 of any length, which h5py gives as str.
func variableString() []byte {
	const isString = 1
	return append(typeHeader(variableClass, isString|utf8Charset<<8, stringSize), integer(0, 1)...)
}

func (w *writer) compound(t dtype.Type) []byte {
	b, taken := typeHeader(compoundClass, len(t.Fields), t.Size), map[string]bool{}
	offsetSize := (bits.Len(uint(t.Size)) + 7) / 8
	for _, f := range t.Fields {
		b = append(append(b, w.name(f.Name, "\x00", taken)...), 0)
		b = append(b, appendLong(nil, int64(f.Offset))[:offsetSize]...)
		if f.Count() == 0 || len(f.Shape) > maxRank {
			w.fail(outputs.CannotHold("HDF5", t, "field/NAME/"))
		}
		if len(f.Shape) > 0 {
			b = append(append(b, typeHeader(arrayClass, 0, f.Count()*f.Type.Size)...), byte(len(f.Shape)))
			for _, n := range f.Shape {
				b = little.AppendUint32(b, uint32(n))
			}
		}
		b = append(b, w.datatype(f.Type)...)
	}
	return b
}
