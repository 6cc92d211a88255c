package eer

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// A strip is codes packed from the lowest bit of each byte up:
//
//	run    runBits: how many pixels are empty
//	place  placeBits: where in the next pixel an electron arrived. It is left out after the
//	       longest run, which only skips, and after a run that ends the strip.
type coding struct{ runBits, placeBits uint }

// A point is where a code starts, and the pixel that its run counts from. That pixel is
// counted from the start of a block, and may lie before it.
type point struct {
	bit   uint
	pixel int
}

var (
	errOverrun = errors.New("its runs go past its last pixel")
	errShort   = errors.New("its runs end before its last pixel")
)

// survey checks a strip, and returns the point from which to decode each block of its pixels,
// and then one where its codes end.
func (c coding) survey(stored []byte, pixels, block int) (points []point, err error) {
	var at point
	for start := 0; start < pixels; start += block {
		points = append(points, at)
		n := min(block, pixels-start)
		at = c.finish(nil, stored, c.skip(stored, at, n), n)
		at.pixel -= n
	}
	switch run, ok := c.runAt(stored, at.bit); {
	case at.pixel == 0:
	case !ok:
		return nil, errShort
	case at.pixel+run != 0:
		return nil, errOverrun
	}
	return append(points, at), nil
}

// A batch takes all the codes of one load at once, with no branch that depends on them
// (BenchmarkDecode). Up to the first longest run they are fields of one width. Adding 1 to
// each run carries into its place only in that one, and a product sums the fields.
type batch struct {
	codes, width uint
	// The lowest bit of each field, the bits of its run, and the bit above those.
	ones, runs, carries uint64
	// reach is the most pixels that the codes can pass.
	reach int
}

func (c coding) batch() batch {
	const loaded = 57 // the bits of a word that starts inside a byte
	b := batch{width: c.runBits + c.placeBits}
	b.codes = min(loaded/b.width, 1<<c.placeBits-1) // Their sum must fit a field.
	for i := range b.codes {
		b.ones |= 1 << (i * b.width)
	}
	b.carries, b.reach = b.ones<<c.runBits, int(b.codes)<<c.runBits
	b.runs = b.carries - b.ones
	return b
}

// fits reports whether the codes at a point lie in stored, and stay before pixel n.
func (b *batch) fits(stored []byte, at point, n int) bool {
	return b.codes > 0 && at.bit/8+8 <= uint(len(stored)) && at.pixel+b.reach < n
}

// take reads the codes at a bit, up to and with the first longest run. Each field of ends
// is how many pixels lie up to and with its electron, or with the last electron before it.
// skips is 0 unless there is such a run.
func (b *batch) take(stored []byte, bit uint) (ends, skips uint64) {
	steps := binary.LittleEndian.Uint64(stored[bit/8:bit/8+8])>>(bit%8)&b.runs + b.ones
	skips = steps & b.carries
	return steps & (skips&-skips - 1) * b.ones, skips
}

// after returns the point that follows the codes which take has read.
func (b *batch) after(at point, ends, skips uint64, longest int) point {
	all := b.codes * b.width & 63
	passed := int(ends>>((all-b.width)&63)&(1<<(b.width&63)-1)) + longest&(int(-skips)>>63)
	return point{at.bit + uint(bits.TrailingZeros64(skips|1<<all)), at.pixel + passed}
}

// decode sets each pixel of a block to 1 where an electron arrived, and else to 0.
func (c coding) decode(dst, stored []byte, at point) {
	clear(dst)
	at = c.finish(dst, stored, at, min(1<<c.runBits, len(dst))) // The first run may count from an earlier block.
	b, longest := c.batch(), 1<<c.runBits-1
	width, field := b.width&63, uint64(1)<<b.width-1
	for b.fits(stored, at, len(dst)) {
		ends, skips := b.take(stored, at.bit)
		// Where the first code only skips, every field stores a 0 in an empty pixel.
		hit := int(^skips >> (c.runBits & 63) & 1)
		for i, rest, origin := b.codes, ends, at.pixel-hit; i > 0; i, rest = i-1, rest>>width {
			dst[origin+int(rest&field)] = byte(hit)
		}
		at = b.after(at, ends, skips, longest)
	}
	c.finish(dst, stored, at, len(dst))
}

// skip is the loop of decode without its stores. It stops a few codes before pixel n.
func (c coding) skip(stored []byte, at point, n int) point {
	b, longest := c.batch(), 1<<c.runBits-1
	for b.fits(stored, at, n) {
		ends, skips := b.take(stored, at.bit)
		at = b.after(at, ends, skips, longest)
	}
	return at
}

// finish goes code by code up to the first whose run reaches pixel n. dst may be nil.
func (c coding) finish(dst, stored []byte, at point, n int) point {
	for {
		run, ok := c.runAt(stored, at.bit)
		if !ok || at.pixel+run >= n {
			return at
		}
		if at.pixel, at.bit = at.pixel+run, at.bit+c.runBits; run < 1<<c.runBits-1 {
			if dst != nil {
				dst[at.pixel] = 1
			}
			at.pixel, at.bit = at.pixel+1, at.bit+c.placeBits
		}
	}
}

func (c coding) runAt(stored []byte, bit uint) (run int, ok bool) {
	if bit+c.runBits > 8*uint(len(stored)) {
		return 0, false
	}
	var next [4]byte
	copy(next[:], stored[bit/8:])
	return int(binary.LittleEndian.Uint32(next[:])>>(bit%8)) & (1<<c.runBits - 1), true
}
