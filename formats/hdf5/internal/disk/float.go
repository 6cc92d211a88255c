package disk

import "github.com/arrayfs/arrayfs/internal/data/dtype"

// A FloatLayout gives the lowest bit and the width of a float's fields.
type FloatLayout struct {
	SignAt               int
	ExponentAt, Exponent int
	MantissaAt, Mantissa int
	Bias                 int
	// ImpliedOne is set unless the mantissa stores the bit before the point.
	ImpliedOne bool
}

// FractionBits counts the mantissa's bits after the point.
func (l FloatLayout) FractionBits() int {
	if l.ImpliedOne {
		return l.Mantissa
	}
	return l.Mantissa - 1
}

// holds reports whether every number of another layout is one of l.
func (l FloatLayout) holds(other FloatLayout) bool {
	return other.FractionBits() <= l.FractionBits() && other.Bias <= l.Bias &&
		other.Exponent <= 16 && 1<<other.Exponent-other.Bias <= 1<<l.Exponent-l.Bias
}

var (
	numPyFloats = [...]FloatLayout{
		2:  {15, 10, 5, 0, 10, 15, true},
		4:  {31, 23, 8, 0, 23, 127, true},
		8:  {63, 52, 11, 0, 52, 1023, true},
		16: {79, 64, 15, 0, 64, 16383, false}, // x87's long double
	}
	bfloat16 = FloatLayout{15, 7, 8, 0, 7, 127, true}
)

// NumPyFloat returns the layout of NumPy's float of 2, 4, 8 or 16 bytes.
func NumPyFloat(size int) FloatLayout { return numPyFloats[size] }

// Flag 0 is big-endian, flags 4 and 5 are 2 for an implied one, and the second
// byte is the sign's place. The first bit (2), the precision (2), the place and
// width of the exponent and of the mantissa (1 each) and the bias (4) follow.
//
// As in h5py, the item is NumPy's smallest float that holds it and is no shorter.
func (p typeParser) float(t *Type) {
	const vaxOrder = 0x40
	p.skip(4)
	l := FloatLayout{p.flags >> 8 & 0xff, p.byte(), p.byte(), p.byte(), p.byte(), p.uint32(), p.flags>>4&3 == 2}
	if l.Exponent == 0 || l.Mantissa == 0 || max(l.SignAt+1, l.ExponentAt+l.Exponent, l.MantissaAt+l.Mantissa) > 8*t.Size {
		p.failf("has bits outside its float")
	}
	for size := 2; size < len(numPyFloats) && p.flags&vaxOrder == 0; size *= 2 {
		if size < t.Size || !numPyFloats[size].holds(l) {
			continue
		}
		t.Item = dtype.Type{Kind: dtype.Float, Size: size}.WithOrder(p.flags&1 != 0)
		if l == bfloat16 && t.Size == 2 && p.depth == 0 {
			t.Item = dtype.BFloat16.Type().WithOrder(t.Item.Big)
		} else if l != numPyFloats[size] || size != t.Size {
			t.Float = &l
		}
		return
	}
	p.refusef("is a float with %d bits of exponent and %d of mantissa, in a layout that no float of NumPy holds", l.Exponent, l.Mantissa)
}
