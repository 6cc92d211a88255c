//go:build !purego

package codec

import "golang.org/x/sys/cpu"

// lz4Margin is more than the fast loop reads or writes past what a sequence needs.
const lz4Margin = 64

// lz4Fast decodes the first sequences of a block, and returns where the next
// one starts. It stops before one that is damaged or near an end. Short matches
// from close by, of which noisy data is made, take no branch (BenchmarkLZ4).
func lz4Fast(dst, src []byte) (out, in int) {
	if !cpu.X86.HasAVX2 || len(dst) <= lz4Margin || len(src) <= lz4Margin {
		return 0, 0
	}
	return lz4AVX2(dst, src)
}

//go:noescape
func lz4AVX2(dst, src []byte) (out, in int)

// By a match's distance up to 16, lz4Shuffles repeats it to fill a vector, and
// lz4Steps has the most whole periods in one.
var (
	lz4Shuffles [17][16]byte
	lz4Steps    [17]byte
)

func init() {
	for distance := 1; distance <= 16; distance++ {
		lz4Steps[distance] = byte(16 - 16%distance)
		for i := range 16 {
			lz4Shuffles[distance][i] = byte(i % distance)
		}
	}
}
