package shaping

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

func TestVectorLoopsAgreeWithTheirTwins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		item := rapid.SampledFrom([]dtype.Type{dtype.Uint8, dtype.Int16, dtype.Uint16, dtype.Float32, dtype.Float64}).Draw(t, "type")
		fast, _ := kernelFor(item)
		portable := fast
		portable.vector = nil
		n := rapid.Int64Range(0, 70).Draw(t, "n")
		unaligned := func(size int64) []byte {
			return rapid.SliceOfN(rapid.Byte(), int(n*size+1), int(n*size+1)).Draw(t, "bytes")[1:]
		}
		raw, dark, gain := unaligned(fast.in), unaligned(fast.out), unaligned(fast.out)
		got, want := make([]byte, (n+1)*fast.out), make([]byte, (n+1)*fast.out)
		fast.apply(got[:n*fast.out], raw, dark, gain)
		portable.apply(want[:n*fast.out], raw, dark, gain)
		// As values, since which NaN comes of two is left open.
		result, _ := tiles.Floating(item)
		if g, w := value.Document(result.Values(got, []int64{n + 1})), value.Document(result.Values(want, []int64{n + 1})); !bytes.Equal(g, w) {
			t.Fatalf("got %s, want %s", g, w)
		}
	})
}

func arrayOf[T uint16 | float32 | bool](t dtype.Type, items []T, shape ...int64) *formats.Array {
	b, _ := binary.Append(nil, binary.LittleEndian, items)
	data, err := tiles.Plain(source.Bytes("items", b), t, shape)
	if err != nil {
		panic(err)
	}
	return &formats.Array{Data: data}
}

func opener(arrays map[string]*formats.Array) Opener {
	return func(_ context.Context, location string) (*formats.Array, error) { return arrays[location], nil }
}

// naive corrects one frame. Its numbers are small enough for every sum to be exact.
func naive(raw []uint16, dark, gain []float32, bad []bool, width int) []float32 {
	out := make([]float32, len(raw))
	for i := range out {
		out[i] = (float32(raw[i]) - dark[i]) * gain[i]
	}
	for i := range out {
		var sum, n float64
		for step := 0; bad[i] && step < 9; step++ {
			y, x := i/width+step/3-1, i%width+step%3-1
			if j := y*width + x; x >= 0 && x < width && y >= 0 && j < len(out) && !bad[j] {
				sum, n = sum+float64(out[j]), n+1
				out[i] = float32(sum / n)
			}
		}
	}
	return out
}

func TestAnyRangeOfAShapedArrayIsWhatANaiveModelGives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, positions := rapid.IntRange(1, 6).Draw(t, "frames"), rapid.IntRange(1, 8).Draw(t, "positions")
		height, width := rapid.IntRange(1, 5).Draw(t, "height"), rapid.SampledFrom([]int{2, 7, 16, 9001}).Draw(t, "width")
		offset := rapid.IntRange(1-positions, count-1).Draw(t, "offset")
		keep := rapid.SliceOfN(rapid.Bool(), positions, positions).Draw(t, "roi")
		random, pixels := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), height*width
		raw, dark, gain, bad := make([]uint16, count*pixels), make([]float32, pixels), make([]float32, pixels), make([]bool, pixels)
		for i := range raw {
			raw[i] = uint16(random.Uint32())
		}
		for i := range dark {
			dark[i], gain[i], bad[i] = float32(random.IntN(999)), float32(random.IntN(8))/4, i%width%2 == 0 && random.IntN(3) == 0
		}
		var want []byte
		for position, kept := range keep {
			if i := position + offset; kept && i >= 0 && i < count {
				want, _ = binary.Append(want, binary.LittleEndian, naive(raw[i*pixels:][:pixels], dark, gain, bad, width))
			} else if kept {
				want = append(want, make([]byte, 4*pixels)...)
			}
		}

		h, w := int64(height), int64(width)
		o := Options{SyncOffset: int64(offset), NavShape: []int64{int64(positions)}, ROI: "roi", Dark: "dark", Gain: "gain", ExcludedPixels: "bad"}
		shaped, err := Apply(t.Context(), arrayOf(dtype.Uint16, raw, int64(count), h, w), o, opener(map[string]*formats.Array{
			"roi": arrayOf(dtype.Boolean, keep, int64(positions)), "bad": arrayOf(dtype.Boolean, bad, h, w),
			"dark": arrayOf(dtype.Float32, dark, h, w), "gain": arrayOf(dtype.Float32, gain, 1, h, w),
		}))
		if err != nil {
			t.Fatal(err)
		}
		from := random.IntN(len(want) + 1)
		for _, span := range [][2]int{{0, len(want)}, {from, from + random.IntN(len(want)-from+1)}} {
			got, err := source.Read(t.Context(), shaped.Data.Bytes(), int64(span[0]), int64(span[1]-span[0]))
			if err != nil || !bytes.Equal(got, want[span[0]:span[1]]) {
				t.Fatalf("bytes %v differ: %v", span, err)
			}
		}
	})
}

func TestArrangedFramesAreLent(t *testing.T) {
	stored := make([]byte, 4*4096)
	data, _ := tiles.Plain(source.Bytes("stored", stored), dtype.Uint8, []int64{4, 4096})
	roi := arrayOf(dtype.Boolean, []bool{false, true, false, false}, 4)
	shaped, err := Apply(t.Context(), &formats.Array{Data: data}, Options{SyncOffset: 1, ROI: "roi"}, opener(map[string]*formats.Array{"roi": roi}))
	if err == nil {
		err = source.View(t.Context(), shaped.Data.Bytes(), 0, 4096, func(b []byte) error {
			if &b[0] != &stored[2*4096] {
				return errors.New("the frame is a copy, or another frame")
			}
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func BenchmarkDarkAndGain(b *testing.B) {
	const side, count, read = 256, 256, 1 << 20
	flat := arrayOf(dtype.Float32, slices.Repeat([]float32{1}, side*side), side, side)
	raw := arrayOf(dtype.Uint16, make([]uint16, count*side*side), count, side, side)
	shaped, err := Apply(b.Context(), raw, Options{Dark: "flat", Gain: "flat"}, opener(map[string]*formats.Array{"flat": flat}))
	b.SetBytes(read)
	for off := int64(0); err == nil && b.Loop(); off += read {
		all := shaped.Data.Bytes()
		err = source.View(b.Context(), all, off%all.Size(), read, func([]byte) error { return nil })
	}
	if err != nil {
		b.Fatal(err)
	}
}
