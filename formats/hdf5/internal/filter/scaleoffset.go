package filter

import (
	"encoding/binary"
	"math"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// The parameters of scaleoffset.
const (
	scaleMethod = iota // 0 for decimal digits of floats, 2 for integers
	scaleFactor        // those digits, or the bits of an integer
	scaleCount
	_ // class
	scaleItemSize
	_ // sign
	scaleBigEndian
	scaleHasFill
	scaleFill // two parameters, low half first
)

// A chunk is the bits of a code (4), the size of the minimum (1), the minimum
// (16), and a code for each item: its distance from the minimum, or all ones
// for the fill value. Codes as wide as the items are the items, little-endian.
func unscale(f Filter, src []byte, out *output) ([]byte, error) {
	const headerSize, decimal, integer = 21, 0, 2
	size, method, big := f.param(scaleItemSize), f.param(scaleMethod), f.param(scaleBigEndian) == 1
	if size == 0 || size > 8 || method != integer && (method != decimal || size != 4 && size != 8) {
		return nil, fault.Unsupportedf("scaleoffset has the unknown method %d for items of %d bytes", method, size)
	}
	if method == integer && f.param(scaleFactor) == 8*size {
		return src, nil
	}
	if len(src) < headerSize || int(binary.LittleEndian.Uint32(src)) > 8*size {
		return nil, fault.Damagedf("scaleoffset has an impossible header")
	}
	width, least := int(src[0]), binary.LittleEndian.Uint64(src[5:])
	if src[4] < 8 {
		least &= 1<<(8*src[4]) - 1
	}
	item := func(code uint64) uint64 { return code + least }
	if method == decimal {
		item = decimalItems(size, least, math.Pow10(int(int32(f.param(scaleFactor)))))
	}
	fill, hasFill := uint64(f.param(scaleFill))|uint64(f.param(scaleFill+1))<<32, f.param(scaleHasFill) == 1

	dst, err := out.take(f.param(scaleCount) * size)
	if err != nil {
		return nil, err
	}
	codes := bitReader{data: src[headerSize:]}
	for rest := dst; len(rest) > 0; rest = rest[size:] {
		switch code := codes.read(width); {
		case width == 8*size:
			dtype.PutWord(rest[:size], code, !big)
		case hasFill && code == 1<<width-1:
			dtype.PutWord(rest[:size], fill, big)
		default:
			dtype.PutWord(rest[:size], item(code), big)
		}
	}
	return dst, codes.err()
}

// decimalItems returns the bits of the float for each code. It rounds at each
// step in the float's own precision, as HDF5 does.
func decimalItems(size int, least uint64, scale float64) func(code uint64) uint64 {
	if size == 4 {
		return func(code uint64) uint64 {
			return uint64(math.Float32bits(float32(code)/float32(scale) + math.Float32frombits(uint32(least))))
		}
	}
	return func(code uint64) uint64 { return math.Float64bits(float64(code)/scale + math.Float64frombits(least)) }
}
