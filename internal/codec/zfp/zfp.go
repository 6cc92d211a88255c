// Package zfp decodes ZFP's lossy streams of floats, with no header, bit for
// bit as the zfp library does. Start at Decode.
//
// An array is cut into cells of 4 items along each axis, stored in C order.
// Bits are read from each byte's lowest up, and a cell is:
//
//	1 bit         0 if all its items are zero, and nothing else follows
//	8 or 11 bits  the exponent that its items share
//	bit planes    of its transform's coefficients, from the highest down
//
// See https://zfp.readthedocs.io/en/latest/algorithm.html.
package zfp

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	maxAxes = 4
	maxCell = 1 << (2 * maxAxes)

	allPlanes     = 64
	leastExponent = -1074
)

// A Mode says where a cell's bit planes end.
type Mode struct {
	rate        float64 // bits for each item, where fixedRate is set
	fixedRate   bool
	planes      int
	minExponent int
}

// Accuracy is the mode that keeps the error below a tolerance.
func Accuracy(tolerance float64) Mode {
	_, exponent := math.Frexp(tolerance)
	return Mode{planes: allPlanes, minExponent: exponent - 1}
}

// Precision is the mode that keeps a number of bit planes.
func Precision(planes int) Mode { return Mode{planes: planes, minExponent: leastExponent} }

// Rate is the mode that spends the same number of bits on every item.
func Rate(bitsPerItem float64) Mode {
	return Mode{rate: bitsPerItem, fixedRate: true, planes: allPlanes, minExponent: leastExponent}
}

// Decode fills dst with little-endian floats of size bytes. shape, in C order,
// accounts for all of dst.
func Decode(dst, src []byte, shape []int, size int, mode Mode) error {
	if len(shape) == 0 || len(shape) > maxAxes || size != 4 && size != 8 {
		return fault.Unsupportedf("zfp holds floats of 4 or 8 bytes along 1 to %d axes, not of %d along %d", maxAxes, size, len(shape))
	}
	d := decoder{in: bitReader{data: src}, mode: mode, axes: len(shape), size: size, exponentBits: 8}
	if size == 8 {
		d.exponentBits = 11
	}
	d.cellBits = math.MaxInt32
	if mode.fixedRate {
		d.cellBits = max(int(mode.rate*float64(len(order[d.axes]))+0.5), 1+d.exponentBits)
	}
	n := [maxAxes]int{1, 1, 1, 1}
	copy(n[maxAxes-len(shape):], shape)
	for w := 0; w < n[0]; w += 4 {
		for z := 0; z < n[1]; z += 4 {
			for y := 0; y < n[2]; y += 4 {
				for x := 0; x < n[3]; x += 4 {
					if d.cell(); d.in.at > 8*len(src) {
						return fault.Damagedf("zfp data ends before its last cell")
					}
					d.scatter(dst, n, [maxAxes]int{w, z, y, x})
				}
			}
		}
	}
	return nil
}

type decoder struct {
	in                     bitReader
	mode                   Mode
	axes, size             int
	exponentBits, cellBits int
	// items is the last cell, as the bits of its floats.
	items [maxCell]uint64
}

// scatter writes the items of the last cell that lie inside the array.
func (d *decoder) scatter(dst []byte, n, corner [maxAxes]int) {
	for row := range len(order[d.axes]) / 4 {
		w, z, y := corner[0]+row>>4, corner[1]+row>>2&3, corner[2]+row&3
		if w >= n[0] || z >= n[1] || y >= n[2] {
			continue
		}
		out := dst[(((w*n[1]+z)*n[2]+y)*n[3]+corner[3])*d.size:]
		for x, item := range d.items[4*row:][:min(4, n[3]-corner[3])] {
			if d.size == 4 {
				binary.LittleEndian.PutUint32(out[4*x:], uint32(item))
			} else {
				binary.LittleEndian.PutUint64(out[8*x:], item)
			}
		}
	}
}

func (d *decoder) cell() {
	end := d.in.at + d.cellBits
	items := d.items[:len(order[d.axes])]
	clear(items)
	if d.in.take(1) != 0 {
		exponent := int(d.in.take(d.exponentBits)) - (1<<(d.exponentBits-1) - 1)
		planes := min(d.mode.planes, exponent-d.mode.minExponent+2*d.axes+2)
		d.readPlanes(items, planes, end)
		if d.size == 4 {
			scale := float32(math.Ldexp(1, exponent-30))
			restore(items, d.axes, func(n int32) uint64 { return uint64(math.Float32bits(scale * float32(n))) })
		} else {
			scale := math.Ldexp(1, exponent-62)
			restore(items, d.axes, func(n int64) uint64 { return math.Float64bits(scale * float64(n)) })
		}
	}
	if d.mode.fixedRate {
		d.in.at = end
	}
}

// readPlanes reads up to the bit at end. A plane has a plain bit for each
// coefficient up to the last that has had a 1. For the rest, a 1 says that
// another is set, and a run of 0s ended by a 1 says which.
func (d *decoder) readPlanes(coefficients []uint64, planes, end int) {
	in, seen, top := &d.in, 0, 8*d.size
	for plane := top - 1; plane >= max(top-planes, 0) && in.at < end; plane-- {
		bit := uint64(1) << plane
		for i, plain := 0, min(seen, end-in.at); i < plain; i += maxTake {
			for set := in.take(min(maxTake, plain-i)); set != 0; set &= set - 1 {
				coefficients[i+bits.TrailingZeros64(set)] |= bit
			}
		}
		for ; seen < len(coefficients) && in.at < end && in.take(1) != 0; seen++ {
			for seen < len(coefficients)-1 && in.at < end && in.take(1) == 0 {
				seen++
			}
			coefficients[seen] |= bit
		}
	}
}

// restore turns coefficients, which are in base -2, into items in their places.
func restore[T int32 | int64](items []uint64, axes int, toFloat func(T) uint64) {
	const oddBits = 0xaaaaaaaaaaaaaaaa
	var cell [maxCell]T
	for i, place := range order[axes] {
		cell[place] = T((items[i] ^ oddBits) - oddBits)
	}
	for stride := len(items) / 4; stride > 0; stride /= 4 {
		for base := 0; base < len(items); base += 4 * stride {
			for i := base; i < base+stride; i++ {
				a, b, c, d := i, i+stride, i+2*stride, i+3*stride
				cell[a], cell[b], cell[c], cell[d] = unlift(cell[a], cell[b], cell[c], cell[d])
			}
		}
	}
	for i := range items {
		items[i] = toFloat(cell[i])
	}
}

// unlift undoes the transform along one axis, as a chain of butterflies.
func unlift[T int32 | int64](a, b, c, d T) (T, T, T, T) {
	b += d >> 1
	d -= b >> 1
	b, d = b+d, d-b
	c, a = c+a, a-c
	b, c = b+c, c-b
	d, a = d+a, a-d
	return a, b, c, d
}

// maxTake is how many bits one load holds wherever in a byte they start.
const maxTake = 56

// A bitReader gives zeros past the end, and leaves the check to its caller.
type bitReader struct {
	data []byte
	at   int
}

func (r *bitReader) take(n int) uint64 {
	var word uint64
	if i := r.at >> 3; i+8 <= len(r.data) {
		word = binary.LittleEndian.Uint64(r.data[i:])
	} else if i < len(r.data) {
		var tail [8]byte
		copy(tail[:], r.data[i:])
		word = binary.LittleEndian.Uint64(tail[:])
	}
	word >>= r.at & 7
	r.at += n
	return word & (1<<n - 1)
}
