package unpack

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

// agree runs a loop and its portable twin on unaligned input of units of the
// given length. Both must leave the bytes after their output alone.
func agree(t *testing.T, unit int, size func(n int) int, fast, portable func(dst, src []byte)) {
	rapid.Check(t, func(t *rapid.T) {
		n, skew := unit*rapid.IntRange(0, 40).Draw(t, "units"), rapid.IntRange(0, 7).Draw(t, "skew")
		src := rapid.SliceOfN(rapid.Byte(), n+skew, n+skew).Draw(t, "src")[skew:]
		got := bytes.Repeat([]byte{0xa5}, size(n)+64)
		want := bytes.Clone(got)
		fast(got[skew:][:size(n)], src)
		portable(want[skew:][:size(n)], src)
		if !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func TestVectorLoopsAgreeWithTheirTwins(t *testing.T) {
	same := func(n int) int { return n }
	t.Run("words", func(t *testing.T) { agree(t, 8, same, Words, wordsPortable) })
	t.Run("bits", func(t *testing.T) { agree(t, 8, func(n int) int { return 8 * n }, Bits, bitsPortable) })
	t.Run("rows of 12 bits", func(t *testing.T) {
		agree(t, 24, func(n int) int { return n / 24 * 50 },
			func(dst, src []byte) { Rows12(dst, 50, src) },
			func(dst, src []byte) { rows12Portable(dst, 50, src) })
	})
	t.Run("halves", func(t *testing.T) {
		agree(t, 16, same,
			func(dst, src []byte) { Halves(dst, src[:len(src)/2], src[len(src)/2:]) },
			func(dst, src []byte) { halvesPortable(dst, src[:len(src)/2], src[len(src)/2:]) })
	})
	for _, size := range []int{1, 2} {
		t.Run("reverse", func(t *testing.T) {
			agree(t, 3*size, same,
				func(dst, src []byte) { Reverse(dst, src, size) },
				func(dst, src []byte) { reversePortable(dst, src, size) })
		})
	}
}
