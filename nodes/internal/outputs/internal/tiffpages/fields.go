package tiffpages

import (
	"encoding/binary"
	"math"
)

// A Field is a tag and its values.
type Field struct {
	tag   uint16
	kind  fieldType
	count int64
	data  []byte
}

type fieldType uint16

const (
	ascii    fieldType = 2
	short    fieldType = 3
	long     fieldType = 4
	rational fieldType = 5
	double   fieldType = 12
	long8    fieldType = 16
)

// Shorts is a field of 16-bit integers.
func Shorts(tag uint16, values ...int64) Field { return integers(tag, short, values...) }

// Doubles is a field of floats.
func Doubles(tag uint16, values ...float64) Field {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // floats always encode
	return Field{tag, double, int64(len(values)), data}
}

// Text is a field of one string.
func Text(tag uint16, text string) Field {
	return Field{tag, ascii, int64(len(text)) + 1, append([]byte(text), 0)}
}

func integers(tag uint16, kind fieldType, values ...int64) Field {
	f, size := Field{tag: tag, kind: kind, count: int64(len(values))}, [...]int{short: 2, long: 4, long8: 8}[kind]
	for _, v := range values {
		f.data = appendInt(f.data, v, size)
	}
	return f
}

func appendInt(dst []byte, v int64, size int) []byte {
	for i := range size {
		dst = append(dst, byte(v>>(8*i)))
	}
	return dst
}

// A Resolution is how many pixels go to a unit. The zero value says nothing.
type Resolution struct {
	y, x fraction
	// centimetre is unset where the file's description names the unit.
	centimetre bool
}

// A fraction is a numerator and a denominator.
type fraction [2]int64

// InMetres returns the resolution of pixels whose height and width are known, or zeros.
func InMetres(y, x float64) Resolution {
	r, ok := InOwnUnit(y*100, x*100)
	r.centimetre = ok
	return r
}

// InOwnUnit is InMetres for a unit that TIFF cannot name. It reports whether TIFF can hold the sizes.
func InOwnUnit(y, x float64) (Resolution, bool) {
	r := Resolution{y: fractionOf(1 / y), x: fractionOf(1 / x)}
	if r.y[0] == 0 || r.x[0] == 0 {
		return Resolution{}, false
	}
	return r, true
}

// fractionOf returns zeros for a number that no two 32-bit integers give.
func fractionOf(x float64) fraction {
	switch {
	case !(x > 1.0/math.MaxUint32 && x < math.MaxUint32):
		return fraction{}
	case x < 1:
		inverse := fractionOf(1 / x)
		return fraction{inverse[1], inverse[0]}
	}
	denominator := math.Floor(math.MaxUint32 / x)
	return fraction{int64(math.Round(x * denominator)), int64(denominator)}
}

func (r Resolution) fields() []Field {
	unit := int64(1) // none
	if r.centimetre {
		unit = 3
	}
	field := func(tag uint16, f fraction) Field {
		return Field{tag, rational, 1, appendInt(appendInt(nil, max(f[0], 1), 4), max(f[1], 1), 4)}
	}
	return []Field{field(282, r.x), field(283, r.y), Shorts(296, unit)}
}
