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
		if out, in := lz4Fast(got, stored); lz4WithDict(got[out:], stored[in:], got[:out]) != nil {
			t.Fatalf("the fast loop stops inside a sequence, at %d", in)
		}
	})
}

func FuzzLZ4AgreesWithTheLibrary(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(compressLZ4(repetitive(seed, 3000)), uint16(3000))
	}
	f.Fuzz(func(t *testing.T, stored []byte, room uint16) {
		want, got := make([]byte, room), make([]byte, int(room)+128)
		n, err := lz4.UncompressBlock(stored, want)
		if err == nil {
			want = want[:n]
		}
		if gotErr := LZ4Block(got[:len(want)], stored); err == nil && (gotErr != nil || !bytes.Equal(got[:n], want)) || err != nil && gotErr == nil {
			t.Fatalf("got %v, want %v", gotErr, err)
		}
		if bytes.Count(got[len(want):], []byte{0}) != len(got)-len(want) {
			t.Fatal("wrote past its output")
		}
	})
}

// The data is the low bytes of a frame of few counts.
func BenchmarkLZ4(b *testing.B) {
	plane, r := make([]byte, 128<<10), rand.New(rand.NewPCG(1, 1))
	for i := range plane {
		plane[i] = byte(r.ExpFloat64())
	}
	stored := compressLZ4(plane)
	for name, decode := range map[string]func() error{
		"ours":    func() error { return LZ4Block(plane, stored) },
		"library": func() error { return lz4WithDict(plane, stored, nil) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(plane)))
			for b.Loop() {
				if err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
