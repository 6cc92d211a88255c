package png

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestPaethChoosesAsTheSpecificationDoes(t *testing.T) {
	distance := func(a, b int) int { return max(a-b, b-a) }
	for n := range 1 << 24 {
		left, up, corner := n&255, n>>8&255, n>>16
		p, want := left+up-corner, corner
		if distance(p, left) <= distance(p, up) && distance(p, left) <= distance(p, corner) {
			want = left
		} else if distance(p, up) <= distance(p, corner) {
			want = up
		}
		if got := paeth(left, up, corner); got != want {
			t.Fatalf("paeth(%d, %d, %d) = %d, want %d", left, up, corner, got, want)
		}
	}
}

// slopes fills pixels with ramps under noise, for which an encoder picks all kinds of filter.
func slopes(pixels []byte, stride, size int, random *rand.Rand) {
	across, down, noise := random.IntN(4), random.IntN(4), 1+random.IntN(9)
	for i := range pixels {
		pixels[i] = byte(i%stride/size*across + i/stride*down + i%size*50 + random.IntN(noise))
	}
}

func encode(t interface{ Fatal(...any) }, m image.Image) []byte {
	var file bytes.Buffer
	if err := png.Encode(&file, m); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(ctx context.Context, t interface{ Fatal(...any) }, file []byte) []byte {
	ds, err := formattest.Env(Format).Open(ctx, formattest.Input("a", file), "")
	if err != nil {
		t.Fatal(err)
	}
	samples, err := source.ReadAll(ctx, ds.(*formats.Array).Data.Bytes(), 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

func TestReadsWhatAnotherEncoderWrote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bounds := image.Rect(0, 0, rapid.IntRange(1, 70).Draw(t, "width"), rapid.IntRange(1, 40).Draw(t, "height"))
		size := rapid.SampledFrom([]int{1, 2, 4, 8}).Draw(t, "bytes a pixel")
		stride := bounds.Dx() * size
		pixels := make([]byte, stride*bounds.Dy())
		slopes(pixels, stride, size, rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		pixels[size-1] = 0 // An opaque picture would lose its alpha.
		got := read(t.Context(), t, encode(t, map[int]image.Image{
			1: &image.Gray{Pix: pixels, Stride: stride, Rect: bounds},
			2: &image.Gray16{Pix: pixels, Stride: stride, Rect: bounds},
			4: &image.NRGBA{Pix: pixels, Stride: stride, Rect: bounds},
			8: &image.NRGBA64{Pix: pixels, Stride: stride, Rect: bounds},
		}[size]))
		if size == 2 || size == 8 {
			for sample := range slices.Chunk(pixels, 2) {
				slices.Reverse(sample)
			}
		}
		if !bytes.Equal(got, pixels) {
			t.Fatal("the samples differ")
		}
	})
}

func BenchmarkDepth(b *testing.B) {
	m := image.NewGray16(image.Rect(0, 0, 640, 480))
	slopes(m.Pix, m.Stride, 2, rand.New(rand.NewPCG(1, 0)))
	file := encode(b, m)
	h, err := readHeader(b.Context(), source.Bytes("a", file))
	b.SetBytes(int64(len(m.Pix)))
	for b.Loop() && err == nil {
		err = h.decode(m.Pix, file[h.dataAt:])
	}
	if err != nil {
		b.Fatal(err)
	}
}
