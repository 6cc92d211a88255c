package jpegcodec

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// photo returns a stream of gradients and noise, about as dense as a photograph's.
func photo(t testing.TB, width, height int) ([]byte, raster.Picture) {
	m, noise := image.NewRGBA(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(1, 2))
	for i := range m.Pix {
		m.Pix[i] = byte(i/4%width/(1+i%4) + i/4/width + noise.IntN(24))
	}
	var stream bytes.Buffer
	if err := jpeg.Encode(&stream, m, &jpeg.Options{Quality: 90}); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes(), raster.Picture{Width: width, Height: height, Channels: 3, Type: dtype.Uint8}
}

func TestAStreamThatIsCutFailsOrLosesNothing(t *testing.T) {
	stream, picture := photo(t, 35, 21)
	want, got := make([]byte, picture.Size()), make([]byte, picture.Size())
	if _, err := Decode(want, stream, picture, InFile); err != nil {
		t.Fatal(err)
	}
	for length := range stream {
		if _, err := Decode(got, stream[:length], picture, InFile); err == nil && !bytes.Equal(got, want) {
			t.Errorf("the first %d of %d bytes give other pixels", length, len(stream))
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	stream, picture := photo(b, 640, 480)
	dst := make([]byte, picture.Size())
	b.Run("arrayfs to RGB", func(b *testing.B) {
		for b.Loop() {
			if _, err := Decode(dst, stream, picture, InFile); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("standard library to YCbCr", func(b *testing.B) {
		for b.Loop() {
			if _, err := jpeg.Decode(bytes.NewReader(stream)); err != nil {
				b.Fatal(err)
			}
		}
	})
}
