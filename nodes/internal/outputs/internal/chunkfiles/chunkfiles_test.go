package chunkfiles

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

func TestAnyRangeOfAPaddedChunk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const itemSize = 2
		shape := rapid.SliceOfN(rapid.Int64Range(1, 4), 1, 4).Draw(t, "shape")
		var full []int64
		for _, n := range shape {
			full = append(full, n+rapid.Int64Range(0, 2).Draw(t, "padding"))
		}
		fill := rapid.SampledFrom([][]byte{nil, {2, 4}}).Draw(t, "fill")
		var items, want []byte
		for i := range shapes.Product(full) {
			item := []byte{byte(i) | 1, byte(i>>1) | 1}
			for axis, at := range shapes.Position(i, full) {
				if at >= shape[axis] {
					item = nil
				}
			}
			items, want = append(items, item...), append(want, slices.Concat(item, fill, []byte{0, 0})[:itemSize]...)
		}
		from := rapid.IntRange(0, len(want)-1).Draw(t, "from")
		got := bytes.Repeat([]byte{0xff}, rapid.IntRange(1, len(want)-from).Draw(t, "length"))
		err := source.ReadFull(t.Context(), pad(source.Bytes("items", items), shape, full, itemSize, fill), got, int64(from))
		if !bytes.Equal(got, want[from:][:len(got)]) || err != nil {
			t.Fatalf("got %v (%v) of %v", got, err, want)
		}
	})
}

func TestChunksAreDecodedAheadOfAReaderInOrder(t *testing.T) {
	rt := resources.New(resources.Options{})
	defer rt.Close()
	const count, read = 100, 5
	decoded := make(chan int64, count)
	data, err := tiles.Tiled(rt, tiles.Grid{
		Type: dtype.Uint8, Shape: []int64{count, 64}, Tile: []int64{1, 64}, Chunks: []int64{1, 64},
		Open: func(_ context.Context, at []int64) (tiles.Tile, error) {
			return tiles.Tile{Decode: func(context.Context, int, []byte) error {
				decoded <- at[0]
				return nil
			}}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	dir := New(outputs.Array{Runtime: rt, Data: data}).Flat()
	for i := range read {
		file, err := dir.Lookup(t.Context(), fmt.Sprintf("c.%d.0", i))
		if err != nil {
			t.Fatal(err)
		}
		content, _ := file.(node.File).Content(t.Context())
		if _, err := source.ReadAll(t.Context(), content, 64); err != nil {
			t.Fatal(err)
		}
	}
	for chunk := range decoded { // Without work ahead this waits until the test times out.
		if chunk >= read {
			return
		}
	}
}
