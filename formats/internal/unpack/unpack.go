// Package unpack holds the loops that turn detectors' packed pixels into plain
// little-endian ones. Each runs as AVX2 where it can, and finishes with its
// portable twin. No dst may overlap its src.
package unpack

import "encoding/binary"

// Words turns big-endian 64-bit words into little-endian ones.
func Words(dst, src []byte) {
	dst = dst[:len(src)]
	done := wordsVector(dst, src)
	wordsPortable(dst[done:], src[done:])
}

func wordsPortable(dst, src []byte) {
	for i := 0; i < len(src); i += 8 {
		binary.LittleEndian.PutUint64(dst[i:], binary.BigEndian.Uint64(src[i:]))
	}
}

// Bits gives a byte, 0 or 1, for each bit of big-endian 64-bit words, lowest first.
func Bits(dst, src []byte) {
	dst = dst[:8*len(src)]
	done := bitsVector(dst, src)
	bitsPortable(dst[8*done:], src[done:])
}

func bitsPortable(dst, src []byte) {
	for i := range dst {
		dst[i] = src[i/8^7] >> (i % 8) & 1
	}
}

// Rows12 turns rows of sixteen 12-bit pixels, low bits first, into rows of
// uint16 that start stride bytes apart.
func Rows12(dst []byte, stride int, src []byte) {
	if rows := len(src) / 24; rows > 0 && !rows12Vector(dst[:(rows-1)*stride+32], stride, src) {
		rows12Portable(dst, stride, src)
	}
}

func rows12Portable(dst []byte, stride int, src []byte) {
	for pair := range len(src) / 24 * 8 {
		in, out := src[3*pair:], dst[pair/8*stride+pair%8*4:]
		binary.LittleEndian.PutUint16(out, binary.LittleEndian.Uint16(in)&0xfff)
		binary.LittleEndian.PutUint16(out[2:], binary.LittleEndian.Uint16(in[1:])>>4)
	}
}

// Halves joins two images of 12-bit pixels into one of uint32. Each holds four
// pixels to a big-endian 64-bit word, the first in the lowest bits.
func Halves(dst, high, low []byte) {
	dst, low = dst[:2*len(high)], low[:len(high)]
	done := halvesVector(dst, high, low)
	halvesPortable(dst[2*done:], high[done:], low[done:])
}

func halvesPortable(dst, high, low []byte) {
	for i := 0; i < len(high); i += 2 {
		h, l := binary.BigEndian.Uint16(high[i^6:]), binary.BigEndian.Uint16(low[i^6:])
		binary.LittleEndian.PutUint32(dst[2*i:], uint32(h)<<12+uint32(l))
	}
}

// Reverse copies pixels of size bytes, 1 or 2, last first.
func Reverse(dst, src []byte, size int) {
	dst = dst[:len(src)]
	done := reverseVector(dst, src, size)
	reversePortable(dst[done:], src[:len(src)-done], size)
}

func reversePortable(dst, src []byte, size int) {
	for i := range dst {
		dst[i] = src[(len(src)-1-i)^(size-1)]
	}
}
