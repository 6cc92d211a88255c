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

var (
	errOverrun = errors.New("its runs go past its last pixel")
	errShort   = errors.New("its runs end before its last pixel")
)

// decode sets each pixel of dst to 1 where an electron arrived, and else to 0.
func (c coding) decode(dst, stored []byte) error {
	clear(dst)
	longest, width := uint64(1)<<c.runBits-1, c.runBits+c.placeBits
	pixel, bit := uint64(0), uint(0)

	// One load holds three codes. This loop has no branch that depends on them (BenchmarkDecode):
	// the longest run stores a 0, in a pixel that the next code may set.
	for bit/8+8 <= uint(len(stored)) && pixel+3*(longest+1) < uint64(len(dst)) {
		word := binary.LittleEndian.Uint64(stored[bit/8:]) >> (bit % 8)
		for range 3 {
			run := word & longest
			hit, used := uint64(1), width
			if run == longest {
				hit, used = 0, c.runBits
			}
			dst[pixel+run] = byte(hit)
			pixel, word, bit = pixel+run+hit, word>>(used&63), bit+used
		}
	}

	for pixel < uint64(len(dst)) {
		if bit+c.runBits > 8*uint(len(stored)) {
			return errShort
		}
		var next [8]byte
		copy(next[:], stored[bit/8:])
		run := binary.LittleEndian.Uint64(next[:]) >> (bit % 8) & longest
		pixel, bit = pixel+run, bit+c.runBits
		if run < longest && pixel < uint64(len(dst)) {
			dst[pixel] = 1
			pixel, bit = pixel+1, bit+c.placeBits
		}
	}
	if pixel > uint64(len(dst)) {
		return errOverrun
	}
	return nil
}
