package stream

import (
	"encoding/binary"
	"math/bits"
)

const (
	xxhPrime1 uint32 = 2654435761
	xxhPrime2 uint32 = 2246822519
	xxhPrime3 uint32 = 3266489917
	xxhPrime4 uint32 = 668265263
	xxhPrime5 uint32 = 374761393
	xxhStripe        = 16
)

// xxh32 is LZ4's checksum (xxhash_spec.md) with seed 0. Its fields are
// exported so that a seek point can carry them.
type xxh32 struct {
	Lanes  [4]uint32
	Tail   [xxhStripe]byte
	Length uint64
}

func newXXH32() xxh32 {
	first := xxhPrime1 // a variable, for the sums to wrap
	return xxh32{Lanes: [4]uint32{first + xxhPrime2, xxhPrime2, 0, -first}}
}

func sumXXH32(p []byte) uint32 {
	h := newXXH32()
	h.write(p)
	return h.sum()
}

func (h *xxh32) write(p []byte) {
	held := int(h.Length % xxhStripe)
	h.Length += uint64(len(p))
	if held > 0 {
		n := copy(h.Tail[held:], p)
		if held+n < xxhStripe {
			return
		}
		h.stripes(h.Tail[:])
		p = p[n:]
	}
	copy(h.Tail[:], h.stripes(p))
}

// stripes takes in the whole stripes of p and returns the rest.
func (h *xxh32) stripes(p []byte) []byte {
	a, b, c, d := h.Lanes[0], h.Lanes[1], h.Lanes[2], h.Lanes[3]
	for ; len(p) >= xxhStripe; p = p[xxhStripe:] {
		a, b, c, d = xxhRound(a, p), xxhRound(b, p[4:]), xxhRound(c, p[8:]), xxhRound(d, p[12:])
	}
	h.Lanes = [4]uint32{a, b, c, d}
	return p
}

func xxhRound(lane uint32, p []byte) uint32 {
	return bits.RotateLeft32(lane+binary.LittleEndian.Uint32(p)*xxhPrime2, 13) * xxhPrime1
}

func (h *xxh32) sum() uint32 {
	sum := xxhPrime5
	if h.Length >= xxhStripe {
		sum = 0
		for i, turn := range [4]int{1, 7, 12, 18} {
			sum += bits.RotateLeft32(h.Lanes[i], turn)
		}
	}
	sum += uint32(h.Length)
	tail := h.Tail[:h.Length%xxhStripe]
	for ; len(tail) >= 4; tail = tail[4:] {
		sum = bits.RotateLeft32(sum+binary.LittleEndian.Uint32(tail)*xxhPrime3, 17) * xxhPrime4
	}
	for _, b := range tail {
		sum = bits.RotateLeft32(sum+uint32(b)*xxhPrime5, 11) * xxhPrime1
	}
	sum = (sum ^ sum>>15) * xxhPrime2
	sum = (sum ^ sum>>13) * xxhPrime3
	return sum ^ sum>>16
}
