// Package zfp decodes ZFP's streams of floats and integers, bit for bit as the
// zfp library does. Start at Decode, or at ReadHeader. The library is C, and no
// Go module decodes its streams.
//
// An array is cut into cells of 4 items along each axis, stored in C order.
// Bits are read from each byte's lowest up, and a lossy cell of floats is:
//
//	1 bit         0 if all its items are zero, and nothing else follows
//	8 or 11 bits  the exponent that its items share
//	bit planes    of its transform's coefficients, from the highest down
//
// A cell of integers is only its planes. See https://zfp.readthedocs.io/en/latest/algorithm.html.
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
	rate      float64 // bits for each item, where fixedRate is set
	fixedRate bool
	// minBits and maxBits, unless 0, bound the length of a cell.
	minBits, maxBits int
	planes           int
	// minExponent is below leastExponent in the reversible mode.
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
	return Header{shape: shape, size: size, mode: mode}.decode(dst, bitReader{data: src})
}

func (h Header) decode(dst []byte, in bitReader) error {
	shape, size := h.shape, h.size
	if len(shape) == 0 || len(shape) > maxAxes || size != 4 && size != 8 {
		return fault.Unsupportedf("zfp holds floats of 4 or 8 bytes along 1 to %d axes, not of %d along %d", maxAxes, size, len(shape))
	}
	d := decoder{in: in, mode: h.mode, axes: len(shape), size: size, integers: h.integers, exponentBits: 8}
	if size == 8 {
		d.exponentBits = 11
	}
	if d.mode.fixedRate {
		d.mode.minBits = max(int(d.mode.rate*float64(len(order[d.axes]))+0.5), 1+d.exponentBits)
		d.mode.maxBits = d.mode.minBits
	}
	n := [maxAxes]int{1, 1, 1, 1}
	copy(n[maxAxes-len(shape):], shape)
	for w := 0; w < n[0]; w += 4 {
		for z := 0; z < n[1]; z += 4 {
			for y := 0; y < n[2]; y += 4 {
				for x := 0; x < n[3]; x += 4 {
					if d.cell(); d.in.at > 8*len(in.data) {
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
	in                       bitReader
	mode                     Mode
	axes, size, exponentBits int
	integers                 bool
	// items is the last cell, as the bits of its numbers.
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

// In the reversible mode, a cell of floats has a second bit, which is set if they
// are coded by their bits and have no exponent, and a count precedes the planes.
func (d *decoder) cell() {
	start, reversible := d.in.at, d.mode.minExponent < leastExponent
	items := d.items[:len(order[d.axes])]
	clear(items)
	if d.integers || d.in.take(1) != 0 {
		scaled := !d.integers && (!reversible || d.in.take(1) == 0)
		bias, exponent, planes := 1<<(d.exponentBits-1)-1, 0, d.mode.planes
		if scaled {
			exponent = int(d.in.take(d.exponentBits)) - bias
			planes = min(planes, exponent-d.mode.minExponent+2*d.axes+2)
		}
		if reversible {
			planes = int(d.in.take(bits.Len(uint(8*d.size-1)))) + 1
		}
		end := start + d.mode.maxBits
		if d.mode.maxBits == 0 || end < d.in.at { // The library's unsigned count of bits left wraps round.
			end = math.MaxInt
		}
		d.readPlanes(items, planes, end)
		if d.size == 4 {
			restore[int32](items, d.axes, reversible)
		} else {
			restore[int64](items, d.axes, reversible)
		}
		switch {
		case scaled && reversible && exponent == -bias:
			clear(items)
		case scaled:
			d.scale(items, exponent)
		case !d.integers:
			for i, n := range items { // from two's complement to sign and magnitude
				if int64(n) < 0 {
					items[i] ^= 1<<(8*d.size-1) - 1
				}
			}
		}
	}
	d.in.at = max(d.in.at, start+d.mode.minBits)
}

// scale turns integers into the floats that they stand for under an exponent.
func (d *decoder) scale(items []uint64, exponent int) {
	if d.size == 4 {
		scale := float32(math.Ldexp(1, exponent-30))
		for i, n := range items {
			items[i] = uint64(math.Float32bits(scale * float32(int32(n))))
		}
		return
	}
	scale := math.Ldexp(1, exponent-62)
	for i, n := range items {
		items[i] = math.Float64bits(scale * float64(int64(n)))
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

// restore turns coefficients, which are in base -2, into integers in their places.
func restore[T int32 | int64](items []uint64, axes int, reversible bool) {
	const oddBits = 0xaaaaaaaaaaaaaaaa
	var cell [maxCell]T
	for i, place := range order[axes] {
		cell[place] = T((items[i] ^ oddBits) - oddBits)
	}
	for stride := len(items) / 4; stride > 0; stride /= 4 {
		for base := 0; base < len(items); base += 4 * stride {
			for i := base; i < base+stride; i++ {
				a, b, c, d := i, i+stride, i+2*stride, i+3*stride
				if w, x, y, z := cell[a], cell[b], cell[c], cell[d]; reversible { // differences of rising order
					cell[b], cell[c], cell[d] = w+x, w+2*x+y, w+3*(x+y)+z
				} else {
					cell[a], cell[b], cell[c], cell[d] = unlift(w, x, y, z)
				}
			}
		}
	}
	for i := range items {
		items[i] = uint64(cell[i])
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
