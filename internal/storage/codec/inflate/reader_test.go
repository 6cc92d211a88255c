package inflate

import (
	"bufio"
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"testing"

	"pgregory.net/rapid"
)

// A boundary is where a block begins.
type boundary struct{ bit, out int }

// readFrom decodes stored from a block on, and returns the blocks it meets and the input it leaves.
func readFrom(stored []byte, from boundary, before []byte, buffer, limit int) (out []byte, blocks []boundary, left int, err error) {
	source := bytes.NewReader(stored[from.bit/8:])
	in, r := bufio.NewReaderSize(source, buffer), new(Reader)
	r.Reset(in, uint(from.bit%8), before)
	for piece := make([]byte, 5000); err == nil && len(out) < limit; {
		if unused, _, ok := r.Boundary(); ok {
			blocks = append(blocks, boundary{8*(len(stored)-source.Len()-in.Buffered()) - int(unused), from.out + len(out)})
		}
		var n int
		n, err = r.Read(piece)
		out = append(out, piece[:n]...)
	}
	return out, blocks, source.Len() + in.Buffered(), err
}

func TestReaderStartsAtAnyBlockAndStopsAtAnyCut(t *testing.T) {
	const trailer, unlimited = 4, 1 << 30
	rapid.Check(t, func(t *rapid.T) {
		want := sample(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{0, 10, 5000, 70_000, 400_000}).Draw(t, "size"))
		stored := compress(want, rapid.IntRange(flate.HuffmanOnly, 4).Draw(t, "level"))[2:]
		buffer, cut := rapid.IntRange(maxHeader, 100_000).Draw(t, "buffer"), rapid.IntRange(0, len(stored)-trailer-1).Draw(t, "cut")
		eachWay(func() {
			got, blocks, left, err := readFrom(stored, boundary{}, nil, buffer, unlimited)
			if !errors.Is(err, io.EOF) || !bytes.Equal(got, want) || left != trailer {
				t.Fatalf("%d of %d bytes, %d left, %v", len(got), len(want), left, err)
			}
			from := blocks[cut%len(blocks)]
			if got, _, _, err = readFrom(stored, from, want[:from.out], buffer, unlimited); !errors.Is(err, io.EOF) || !bytes.Equal(got, want[from.out:]) {
				t.Fatalf("from %v: %d bytes, %v", from, len(got), err)
			}
			if got, _, _, err = readFrom(stored[:cut], boundary{}, nil, buffer, unlimited); !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.HasPrefix(want, got) {
				t.Fatalf("cut: %d bytes, %v", len(got), err)
			}
		})
	})
}

func FuzzReaderAgreesWithTheStandardLibrary(f *testing.F) {
	for level := range 4 {
		f.Add(compress(sample(uint64(level), 4000), level)[2:])
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		const limit = 1 << 20
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stored)), limit))
		eachWay(func() {
			got, _, _, err := readFrom(stored, boundary{}, nil, maxHeader, limit)
			shared := min(len(got), len(want))
			if !bytes.Equal(got[:shared], want[:shared]) || len(want) < limit && wantErr == nil && (!errors.Is(err, io.EOF) || len(got) != len(want)) ||
				wantErr != nil && errors.Is(err, io.EOF) {
				t.Fatalf("%d bytes, %v; want %d, %v", len(got), err, len(want), wantErr)
			}
		})
	})
}
