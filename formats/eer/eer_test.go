package eer

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "series/eer/*") }

// encode writes a strip bit by bit, as the format's description has it.
func (c coding) encode(pixels []byte, random *rand.Rand) (stored []byte) {
	bit := 0
	put := func(n uint64, width uint) {
		for i := range width {
			if bit%8 == 0 {
				stored = append(stored, 0)
			}
			stored[bit/8] |= byte(n>>i&1) << (bit % 8)
			bit++
		}
	}
	run := uint64(0)
	for _, pixel := range pixels {
		if pixel != 0 {
			put(run|random.Uint64()<<c.runBits, c.runBits+c.placeBits)
			run = 0
		} else if run++; run == 1<<c.runBits-1 {
			put(run, c.runBits)
			run = 0
		}
	}
	if run > 0 {
		put(run, c.runBits)
	}
	return stored
}

func (c coding) decodeAll(dst, stored []byte, block int) error {
	points, err := c.survey(stored, len(dst), block)
	for i := range len(points) - 1 {
		c.decode(dst[i*block:min((i+1)*block, len(dst))], stored, points[i])
	}
	return err
}

func exposure(size int, dose float64, random *rand.Rand) []byte {
	pixels := make([]byte, size)
	for i := range pixels {
		if random.Float64() < dose {
			pixels[i] = 1
		}
	}
	return pixels
}

func TestEventsOfAnyWidthAndDoseComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		c := coding{rapid.UintRange(4, 10).Draw(t, "run bits"), rapid.UintRange(0, 6).Draw(t, "place bits")}
		want := exposure(rapid.IntRange(1, 6000).Draw(t, "pixels"), rapid.SampledFrom([]float64{0, 0.003, 0.05, 1}).Draw(t, "dose"), random)
		stored, got, block := c.encode(want, random), bytes.Repeat([]byte{9}, len(want)), rapid.IntRange(1, 6000).Draw(t, "block")
		if err := c.decodeAll(got, stored, block); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("the pixels differ, with the error %v", err)
		}
		if err := c.decodeAll(got, stored[:max(len(stored)-3, 0)], block); !errors.Is(err, errShort) {
			t.Fatalf("a strip that is cut gives %v", err)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	random, c := rand.New(rand.NewPCG(1, 0)), coding{7, 4}
	pixels := exposure(4096*4096, 0.02, random)
	stored := c.encode(pixels, random)
	b.SetBytes(int64(len(pixels)))
	for b.Loop() {
		if err := c.decodeAll(pixels, stored, blockSize); err != nil {
			b.Fatal(err)
		}
	}
}
