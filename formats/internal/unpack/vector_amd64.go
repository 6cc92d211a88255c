//go:build !purego

package unpack

import "golang.org/x/sys/cpu"

// Each table picks the bytes of a vector, a 16-byte lane at a time.
var (
	swapWords = bothLanes(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8)
	reverse8  = bothLanes(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
	reverse16 = bothLanes(14, 15, 12, 13, 10, 11, 8, 9, 6, 7, 4, 5, 2, 3, 0, 1)
	// The upper lane is loaded from byte 8 of a row of 24, so as not to read past it.
	spread12 = [32]byte{
		0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 9, 10, 10, 11,
		4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11, 12, 13, 14, 14, 15,
	}
	// spreadBits repeats each byte of a big-endian word eight times.
	spreadBits = func() (table [64]byte) {
		for i := range table {
			table[i] = byte(7 - i/8)
		}
		return table
	}()
)

func bothLanes(lane ...byte) [32]byte { return [32]byte(append(lane, lane...)) }

// whole returns how much of n bytes a loop of the given step can do.
func whole(n, step int) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return n - n%step
}

func wordsVector(dst, src []byte) int {
	n := whole(len(src), 32)
	if n > 0 {
		shuffleAVX2(&dst[0], &src[0], n, &swapWords)
	}
	return n
}

func bitsVector(dst, src []byte) int {
	n := whole(len(src), 8)
	if n > 0 {
		bitsAVX2(&dst[0], &src[0], n, &spreadBits)
	}
	return n
}

func rows12Vector(dst []byte, stride int, src []byte) bool {
	n := whole(len(src), 24)
	if n > 0 {
		rows12AVX2(&dst[0], &src[0], n, &spread12, stride)
	}
	return n > 0
}

func halvesVector(dst, high, low []byte) int {
	n := whole(len(high), 16)
	if n > 0 {
		halvesAVX2(&dst[0], &high[0], n, &swapWords, &low[0])
	}
	return n
}

// reverseVector fills the start of dst from the end of src.
func reverseVector(dst, src []byte, size int) int {
	n, table := whole(len(src), 32), &reverse8
	if size == 2 {
		table = &reverse16
	}
	if n > 0 {
		reverseAVX2(&dst[0], &src[len(src)-n], n, table)
	}
	return n
}

//go:noescape
func shuffleAVX2(dst, src *byte, n int, table *[32]byte)

//go:noescape
func bitsAVX2(dst, src *byte, n int, table *[64]byte)

//go:noescape
func rows12AVX2(dst, src *byte, n int, table *[32]byte, stride int)

//go:noescape
func halvesAVX2(dst, src *byte, n int, table *[32]byte, low *byte)

//go:noescape
func reverseAVX2(dst, src *byte, n int, table *[32]byte)
