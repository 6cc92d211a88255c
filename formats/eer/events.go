package eer

import (
	"encoding/binary"
	"errors"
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

// decode sets each pixel of a block to 1 where an electron arrived, and else to 0.
// One load holds three codes, and no branch depends on them (BenchmarkDecode): the
// longest run stores a 0, in a pixel that the next code may set.
func (c coding) decode(dst, stored []byte, at point) {
	clear(dst)
	longest := 1<<c.runBits - 1
	bit, pixel := at.bit, at.pixel
	for bit/8+8 <= uint(len(stored)) && pixel+3*(longest+1) < len(dst) {
		word := binary.LittleEndian.Uint64(stored[bit/8:]) >> (bit % 8)
		for range 3 {
			run := int(word) & longest
			hit, used := c.after(run, longest)
			dst[pixel+run] = byte(hit)
			pixel, word, bit = pixel+run+hit, word>>(used&63), bit+used
		}
	}
	c.finish(dst, stored, point{bit, pixel}, len(dst))
}

// after returns 1 if an electron follows a run, and the length of the code. An if here would be a branch.
func (c coding) after(run, longest int) (hit int, bits uint) {
	follows := (run - longest) >> 63
	return -follows, c.runBits + c.placeBits&uint(follows)
}

// skip is the loop of decode without its stores. It stops a few codes before pixel n.
func (c coding) skip(stored []byte, at point, n int) point {
	longest := 1<<c.runBits - 1
	bit, pixel := at.bit, at.pixel
	for bit/8+8 <= uint(len(stored)) && pixel+3*(longest+1) < n {
		word := binary.LittleEndian.Uint64(stored[bit/8:]) >> (bit % 8)
		for range 3 {
			run := int(word) & longest
			hit, used := c.after(run, longest)
			pixel, word, bit = pixel+run+hit, word>>(used&63), bit+used
		}
	}
	return point{bit, pixel}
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
