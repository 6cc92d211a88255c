// Package jpegcodec decodes a JPEG stream, in a file of its own or in a TIFF. The
// standard library decodes it; chroma is then interpolated and converted as libjpeg does.
package jpegcodec

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"io"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// Describe reads the header of a stream.
func Describe(r io.Reader) (raster.Picture, error) {
	config, err := jpeg.DecodeConfig(r)
	picture := raster.Picture{Width: config.Width, Height: config.Height, Channels: 3, Type: dtype.Uint8}
	switch config.ColorModel {
	case color.GrayModel:
		picture.Channels = 1
	case color.CMYKModel:
		picture.Channels = 4
	}
	return picture, classify(err)
}

func classify(err error) error {
	if feature, ok := errors.AsType[jpeg.UnsupportedError](err); ok {
		return fault.Unsupportedf("%w; only 8-bit baseline and progressive JPEG with Huffman codes is read", feature)
	}
	return err
}

// DecodePart fills dst with the rows of a JPEG stream inside another format, and
// returns how many bytes that took. The stream must be as wide as want, and
// may have fewer rows.
func DecodePart(dst, stream []byte, want raster.Picture) (int, error) {
	got, err := Describe(bytes.NewReader(stream))
	if err != nil {
		return 0, err
	}
	if err := got.Fits(want); err != nil {
		return 0, err
	}
	return got.Size(), Decode(dst[:got.Size()], stream)
}

// Decode fills dst, which has the size that Describe gives.
func Decode(dst, stream []byte) error {
	decoded, err := jpeg.Decode(bytes.NewReader(stream))
	if err != nil {
		return classify(err)
	}
	size := decoded.Bounds().Size()
	switch m := decoded.(type) {
	case *image.Gray:
		raster.CopyRows(dst, size.X, m.Pix, m.Stride, size.X, size.Y)
	case *image.CMYK:
		raster.CopyRows(dst, 4*size.X, m.Pix, m.Stride, 4*size.X, size.Y)
	case *image.RGBA:
		raster.DropAlpha(dst, m.Pix)
	case *image.YCbCr:
		convert(dst, m)
	default:
		return fmt.Errorf("unexpected colour model %T", m)
	}
	return nil
}

// convert applies the JFIF equations in 16-bit fixed point.
func convert(dst []byte, m *image.YCbCr) {
	const half = 1 << 15
	width := m.Rect.Dx()
	chroma := raster.NewChroma(m, raster.LikeJPEG)
	for y := range m.Rect.Dy() {
		blue, red := chroma.Row(y)
		out := dst[3*y*width:]
		for x, luma := range m.Y[y*m.YStride:][:width] {
			l, cb, cr := int32(luma), int32(blue[x])-128, int32(red[x])-128
			rgb := out[3*x : 3*x+3]
			rgb[0] = raster.Clamp(l + (91881*cr+half)>>16)
			rgb[1] = raster.Clamp(l + (half-22554*cb-46802*cr)>>16)
			rgb[2] = raster.Clamp(l + (116130*cb+half)>>16)
		}
	}
}
