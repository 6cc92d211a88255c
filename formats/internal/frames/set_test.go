package frames

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestAnyRangeOfASetIsItsFramesWithoutTheGaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 300).Draw(t, "size")
		set, _ := New(source.Zeros(0), dtype.Uint8, int64(size))
		var want []byte
		for range rapid.IntRange(1, 4).Draw(t, "files") {
			gap := rapid.IntRange(0, 3)
			start, header, footer := gap.Draw(t, "start"), gap.Draw(t, "header"), gap.Draw(t, "footer")
			file := make([]byte, start)
			for range gap.Draw(t, "frames") {
				for range size {
					want = append(want, byte(1+len(want)%251))
				}
				file = slices.Concat(file, make([]byte, header), want[len(want)-size:], make([]byte, footer))
			}
			if !set.AddAll(source.Bytes("file", file), int64(start), int64(header), int64(footer)) {
				t.Fatal("a whole file counts as cut")
			}
		}
		from := rapid.IntRange(0, len(want)).Draw(t, "from")
		n := rapid.IntRange(0, len(want)-from).Draw(t, "n")
		set.Prefetch(int64(from), int64(2*n))
		if got, err := source.Read(t.Context(), set, int64(from), int64(n)); err != nil || !bytes.Equal(got, want[from:from+n]) {
			t.Fatalf("got %v, %v; want %v", got, err, want[from:from+n])
		}
	})
}
