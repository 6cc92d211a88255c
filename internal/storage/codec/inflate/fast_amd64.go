//go:build !purego

package inflate

import (
	"hash/adler32"

	"golang.org/x/sys/cpu"
)

// accelerated says whether the assembly is used. Tests turn it off.
var accelerated = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

// One turn of the fast loop reads and writes less than this, so it checks its
// bounds once a turn.
const inputMargin, outputMargin = 32, 320

// decodeFast decodes up to the end of the block or the margin of a buffer, and
// reports whether all distances were valid.
func (d *decoder) decodeFast(c *codes) bool {
	if !accelerated || d.in >= len(d.src)-inputMargin || d.out >= len(d.dst)-outputMargin {
		return true
	}
	return decodeBMI2(d, c)
}

//go:noescape
func decodeBMI2(d *decoder, c *codes) bool

// A pattern repeats a match whose distance is less than a vector.
type pattern struct {
	shuffle [16]byte
	step    int // the most whole periods in a vector
	_       int
}

// patterns is read by the assembly, by distance.
var patterns [16]pattern

func init() {
	for distance := 1; distance < len(patterns); distance++ {
		p := &patterns[distance]
		p.step = 16 - 16%distance
		for i := range p.shuffle {
			p.shuffle[i] = byte(i % distance)
		}
	}
}

func adler(data []byte) uint32 {
	if !accelerated {
		return adler32.Checksum(data)
	}
	const modulus, vector, run = 65521, 32, 4096 // Over a run the sums fit 32 bits.
	sum, sums := uint64(1), uint64(0)
	for len(data) >= vector {
		n := min(run, len(data)&^(vector-1))
		plain, weighted := sumsAVX2(&data[0], n)
		sum, sums = (sum+uint64(plain))%modulus, (sums+sum*uint64(n)+uint64(weighted))%modulus
		data = data[n:]
	}
	for _, b := range data {
		sum += uint64(b)
		sums += sum
	}
	return uint32(sums%modulus<<16 | sum%modulus)
}

// sumsAVX2 adds up n bytes, a positive multiple of 32: as they are, and each
// times its distance from the end.
//
//go:noescape
func sumsAVX2(data *byte, n int) (plain, weighted uint32)
