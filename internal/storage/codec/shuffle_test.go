package codec

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"
)

func noise(seed uint64, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(b)
	return b
}

// forEachShape covers whole vectors, the items after them and stray bytes.
func forEachShape(t *testing.T, check func(t *testing.T, src []byte, size int)) {
	for _, size := range []int{1, 2, 3, 4, 8, 12, 16, 255} {
		for _, items := range []int{0, 1, 7, 8, 31, 32, 33, 255, 256, 264, 1031} {
			for _, stray := range []int{0, size - 1} {
				check(t, noise(uint64(size*items), size*items+stray), size)
			}
		}
	}
}

func TestUnshuffleFollowsItsDefinition(t *testing.T) {
	forEachShape(t, func(t *testing.T, src []byte, size int) {
		want, items := bytes.Clone(src), len(src)/size
		for i := range items * size {
			want[i] = src[i%size*items+i/size]
		}
		got, portable := make([]byte, len(src)), bytes.Clone(src)
		Unshuffle(got, src, size)
		interleave(portable, src, size, items, 0)
		if !bytes.Equal(got, want) || !bytes.Equal(portable, want) {
			t.Errorf("%d bytes in items of %d differ", len(src), size)
		}
	})
}

func TestBitUnshuffleFollowsItsDefinition(t *testing.T) {
	forEachShape(t, func(t *testing.T, src []byte, size int) {
		want, items := bytes.Clone(src), len(src)/size/8*8
		clear(want[:items*size])
		for i := range items * size * 8 {
			from := i%(8*size)*items + i/(8*size)
			want[i/8] |= src[from/8] >> (from % 8) & 1 << (i % 8)
		}
		got := make([]byte, len(src))
		if BitUnshuffle(got, src, size); !bytes.Equal(got, want) {
			t.Errorf("%d bytes in items of %d differ", len(src), size)
		}
	})
}

func TestBitKernelAgreesWithItsPortableTwin(t *testing.T) {
	for row := range 100 {
		src := noise(uint64(row), 8*row)
		got, want := make([]byte, len(src)), make([]byte, len(src))
		transposeBits(got, src)
		if transposeBitsFrom(want, src, 0); !bytes.Equal(got, want) {
			t.Errorf("rows of %d bytes differ", row)
		}
	}
}

func benchmarkFilter(b *testing.B, filter func(dst, src []byte, size int)) {
	src, dst := noise(1, 128<<10), make([]byte, 128<<10)
	for _, size := range []int{2, 4, 8} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				filter(dst, src, size)
			}
		})
	}
}

func BenchmarkUnshuffle(b *testing.B)    { benchmarkFilter(b, Unshuffle) }
func BenchmarkBitUnshuffle(b *testing.B) { benchmarkFilter(b, BitUnshuffle) }
