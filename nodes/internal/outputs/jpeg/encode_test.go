package jpeg

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"math/rand/v2"
	"slices"
	"testing"
)

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func TestVectorLoopsMatchThePortableOnes(t *testing.T) {
	for width := 1; width < 70; width++ {
		stride, lines := (width+15)&^15, noise(6*width)
		got, want := make([]int32, 3*stride), make([]int32, 3*stride)
		convert(got[:2*stride], got[2*stride:], got[2*stride+stride/2:], lines[:3*width], lines[3*width:])
		convertFrom(0, want[:2*stride], want[2*stride:], want[2*stride+stride/2:], lines[:3*width], lines[3*width:])
		if !slices.Equal(got, want) {
			t.Fatalf("%d pixels give %v, want %v", width, got, want)
		}
	}
	var plane []int32
	for i, b := range noise(4000) {
		plane = append(plane, int32(int8(b))>>(i/500))
	}
	for at := range len(plane) - 100 {
		var got, want [64]int32
		scales := &colourTables().scales[at%2]
		if transform(&got, plane[at:], 11, scales) != portableTransform(&want, plane[at:], 11, scales) || got != want {
			t.Fatalf("block %d gives %v, want %v", at, got, want)
		}
	}
}

// loss decodes a file, and returns how far its channels are from the picture's, on average and at worst.
func loss(t *testing.T, file []byte, want image.Image) (mean, worst float64) {
	t.Helper()
	got, err := jpeg.Decode(bytes.NewReader(file))
	if err != nil || got.Bounds() != want.Bounds() {
		t.Fatalf("a picture of %v does not decode to that size: %v", want.Bounds(), err)
	}
	size := want.Bounds().Size()
	for i := range size.X * size.Y {
		r, g, b, _ := got.At(i%size.X, i/size.X).RGBA()
		wr, wg, wb, _ := want.At(i%size.X, i/size.X).RGBA()
		for _, off := range []float64{float64(r) - float64(wr), float64(g) - float64(wg), float64(b) - float64(wb)} {
			off = max(off, -off) / 257
			mean, worst = mean+off/float64(3*size.X*size.Y), max(worst, off)
		}
	}
	return mean, worst
}

func TestLosesNoMoreThanTheStandardLibrary(t *testing.T) {
	random := noise(3 * 100 * 100)
	for name, sample := range map[string]func(x, y, c int) byte{
		"noise":     func(x, y, c int) byte { return random[(100*y+x)*3+c] },
		"ramp":      func(x, y, c int) byte { return byte(x + y*c) },
		"extremes":  func(x, y, c int) byte { return byte(255 * ((x/16 + y/16*2 + 3) >> c & 1)) },
		"checkered": func(x, y, _ int) byte { return byte(255 * ((x + y) & 1)) },
		"long runs": func(x, y, _ int) byte { return byte(120 + 8*((x+y)&1)) },
	} {
		for _, size := range []image.Point{{1, 1}, {8, 16}, {17, 15}, {96, 48}, {51, 37}} {
			gray, rgba := image.NewGray(image.Rectangle{Max: size}), image.NewRGBA(image.Rectangle{Max: size})
			var rgb []byte
			for i := range gray.Pix {
				x, y := i%size.X, i/size.X
				p := color.RGBA{sample(x, y, 0), sample(x, y, 1), sample(x, y, 2), 255}
				gray.Pix[i], rgb = p.R, append(rgb, p.R, p.G, p.B)
				rgba.SetRGBA(x, y, p)
			}
			for picture, pixels := range map[image.Image][]byte{gray: gray.Pix, rgba: rgb} {
				var peer bytes.Buffer
				file, err := encode(t.Context(), pixels, size.X, size.Y, len(pixels)/len(gray.Pix))
				if err != nil || jpeg.Encode(&peer, picture, &jpeg.Options{Quality: 95}) != nil {
					t.Fatal(err)
				}
				mean, worst := loss(t, file, picture)
				if peerMean, peerWorst := loss(t, peer.Bytes(), picture); mean > 1.05*peerMean+0.7 || worst > 1.1*peerWorst+3 {
					t.Errorf("%s, %T of %v: off by %.2f and at worst %.0f, against %.2f and %.0f", name, picture, size, mean, worst, peerMean, peerWorst)
				}
			}
		}
	}
}

func BenchmarkEncode720p(b *testing.B) {
	pixels := noise(1280 * 720 * 3)
	for i := range pixels {
		pixels[i] = byte(i/3%1280/8) + pixels[i]/16
	}
	for b.Loop() {
		_, _ = encode(b.Context(), pixels, 1280, 720, 3)
	}
}
