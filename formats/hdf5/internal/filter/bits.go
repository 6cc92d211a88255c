package filter

import (
	"encoding/binary"
	"math/bits"

	"github.com/arrayfs/arrayfs/internal/fault"
)

var errBits = fault.Damagedf("its packed bits end too soon")

// A bitReader takes numbers from data, highest bit first. Past the end it
// gives zeros.
type bitReader struct {
	data []byte
	at   int // in bits
}

// peeked is how many bits of a peek are good, wherever in a byte it starts.
const peeked = 56

// peek returns the next bits, at the top of a word.
func (r *bitReader) peek() uint64 {
	rest := r.data[min(r.at>>3, len(r.data)):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return binary.BigEndian.Uint64(rest) << (r.at & 7)
}

// read takes up to 64 bits.
func (r *bitReader) read(width int) uint64 {
	var high uint64
	if width > peeked {
		high, width = r.read(width-peeked)<<peeked, peeked
	}
	n := r.peek() >> (64 - width)
	r.at += width
	return high | n
}

// unary counts the zeros before a one.
func (r *bitReader) unary() (n uint64) {
	for r.err() == nil {
		zeros := min(bits.LeadingZeros64(r.peek()), peeked)
		if n, r.at = n+uint64(zeros), r.at+zeros; zeros < peeked {
			r.at++
			break
		}
	}
	return n
}

// err fails if more was read than there is.
func (r *bitReader) err() error {
	if r.at > 8*len(r.data) {
		return errBits
	}
	return nil
}
