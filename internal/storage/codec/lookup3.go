package codec

import (
	"encoding/binary"
	"math/bits"
)

// Lookup3 is Bob Jenkins's hash of that name with a seed of 0, the checksum of
// HDF5's metadata.
func Lookup3(data []byte) uint32 {
	seed := 0xdeadbeef + uint32(len(data))
	a, b, c := seed, seed, seed
	if len(data) == 0 {
		return c
	}
	word := binary.LittleEndian.Uint32
	for ; len(data) > 12; data = data[12:] {
		a, b, c = a+word(data), b+word(data[4:]), c+word(data[8:])
		for _, turn := range [...]int{4, 6, 8, 16, 19, 4} {
			a, b, c = b, c+b, (a-c)^bits.RotateLeft32(c, turn)
		}
	}
	var last [12]byte
	copy(last[:], data)
	a, b, c = a+word(last[:]), b+word(last[4:]), c+word(last[8:])
	for _, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		a, b, c = b, (c^b)-bits.RotateLeft32(b, turn), a
	}
	return b
}
