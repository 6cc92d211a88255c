package jpegcodec

import (
	"encoding/binary"
	"errors"
	"io"
)

// A bitReader reads coded data up to the next marker, and zeros from there on.
type bitReader struct {
	data []byte
	// held has count bits at its top, of which the last padded are those zeros.
	held          uint64
	count, padded int
}

// fill leaves at least 56 bits held.
func (r *bitReader) fill() {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	if len(r.data) >= 8 {
		if word := binary.BigEndian.Uint64(r.data); (^word-ones)&word&tops == 0 { // No byte is 0xFF.
			n := (63 - r.count) >> 3
			r.held |= word >> (r.count & 63)
			r.data, r.count = r.data[n:], r.count+8*n
			return
		}
	}
	for r.count < 56 {
		b, ok := r.nextByte()
		if !ok {
			r.padded += 8
		}
		r.held |= uint64(b) << (56 - r.count)
		r.count += 8
	}
}

func (r *bitReader) nextByte() (b byte, ok bool) {
	for len(r.data) >= 2 && r.data[0] == 0xFF && r.data[1] == 0xFF {
		r.data = r.data[1:]
	}
	switch {
	case len(r.data) >= 1 && r.data[0] != 0xFF:
		b, r.data = r.data[0], r.data[1:]
		return b, true
	case len(r.data) >= 2 && r.data[1] == 0:
		r.data = r.data[2:]
		return 0xFF, true
	}
	return 0, false
}

// take returns n bits that are held.
func (r *bitReader) take(n uint8) int32 {
	bits := r.held >> 1 >> ((63 - n) & 63)
	r.held, r.count = r.held<<(n&63), r.count-int(n)
	return int32(bits)
}

// signed returns a number of n bits that are held. It is negative if the first is 0.
func (r *bitReader) signed(n uint8) int32 {
	negative := int32(^int64(r.held) >> 63)
	return r.take(n) + negative&(1-1<<(n&31))
}

func (r *bitReader) bit() bool {
	if r.count == 0 {
		r.fill()
	}
	return r.take(1) != 0
}

func (r *bitReader) rest() ([]byte, error) {
	switch {
	case r.count >= r.padded:
		return r.data, nil
	case len(r.data) < 2:
		return nil, io.ErrUnexpectedEOF
	}
	return nil, errors.New("a scan's data ends before its last block")
}
