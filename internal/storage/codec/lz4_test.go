package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pierrec/lz4/v4"
	"pgregory.net/rapid"
)

// repetitive mixes runs of literals with copies from near and far.
func repetitive(seed uint64, size int) (data []byte) {
	r := rand.New(rand.NewPCG(seed, 0))
	for len(data) < size {
		for range 1 + r.IntN(1<<r.IntN(10)) {
			data = append(data, byte(r.Uint32()))
		}
		distance := 1 + r.IntN(min(len(data), 1<<r.IntN(16)))
		for range r.IntN(1 << r.IntN(11)) {
			data = append(data, data[len(data)-distance])
		}
	}
	return data[:size]
}

func compressLZ4(data []byte) []byte {
	stored := make([]byte, lz4.CompressBlockBound(len(data)))
	n, _ := lz4.CompressBlock(data, stored, nil) // It fails only for lack of room.
	return stored[:n]
}

func TestLZ4UndoesTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := repetitive(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 100_000).Draw(t, "size"))
		stored, got := compressLZ4(want), make([]byte, len(want))
		if err := LZ4Block(got, stored); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("wrong bytes, or %v", err)
		}
	})
}
