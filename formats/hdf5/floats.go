package hdf5

import (
	"math/bits"
	"slices"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// widenFloat writes a float of any layout as one of NumPy's that holds it
// exactly. As in HDF5, a NaN gets all the bits of its mantissa set.
func widenFloat(from *disk.FloatLayout, item dtype.Type, dst, stored []byte) {
	field := func(at, width int) (n uint64) {
		for i := at / 8; 8*i < at+width; i++ {
			b := uint64(stored[i])
			if item.Big {
				b = uint64(stored[len(stored)-1-i])
			}
			if shift := 8*i - at; shift < 0 {
				n |= b >> -shift
			} else {
				n |= b << shift
			}
		}
		return n & (1<<width - 1)
	}
	to := disk.NumPyFloat(item.Size)
	exponent, mantissa := int(field(from.ExponentAt, from.Exponent)), field(from.MantissaAt, from.Mantissa)
	one := uint64(1) << to.FractionBits()
	if exponent == 1<<from.Exponent-1 {
		exponent = 1<<to.Exponent - 1
		if mantissa<<(64-from.FractionBits()) == 0 {
			mantissa = one
		} else {
			mantissa = one | (one - 1)
		}
	} else {
		if exponent > 0 && from.ImpliedOne {
			mantissa |= 1 << from.Mantissa
		}
		// The number is mantissa times 2 to the power.
		power := max(exponent, 1) - from.Bias - from.FractionBits()
		if exponent = max(power+bits.Len64(mantissa)-1+to.Bias, 0); mantissa == 0 {
			exponent = 0
		}
		mantissa <<= max(power-(max(exponent, 1)-to.Bias-to.FractionBits()), 0)
	}
	top := field(from.SignAt, 1)<<to.Exponent | uint64(exponent)
	if to.ImpliedOne {
		dtype.PutWord(dst, top<<to.Mantissa|mantissa&(one-1), false)
	} else {
		dtype.PutWord(dst[:8], mantissa, false)
		dtype.PutWord(dst[8:], top, false)
	}
	if item.Big {
		slices.Reverse(dst)
	}
}
