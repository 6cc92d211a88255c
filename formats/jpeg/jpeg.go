// Package jpeg reads a JPEG picture as an array. The standard library decodes
// it; chroma is then interpolated and converted as libjpeg does.
package jpeg

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"io"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
)

// Format is baseline and progressive JPEG.
var Format = &formats.Format{
	Name:       "jpeg",
	Extensions: []string{".jpg", ".jpeg", ".jpe", ".jfif"},
	Leaf:       true,
	Sniff:      raster.Magic("\xff\xd8\xff"),
	Open:       open,
}

// maxPixelsPerByte follows from each block of 8 x 8 pixels taking a bit or more.
const maxPixelsPerByte = 8 * 8 * 8

func open(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	picture, err := describe(source.NewReader(src))
	if err != nil {
		return nil, raster.Blame(src, "JPEG header", err)
	}
	if int64(picture.Width)*int64(picture.Height)/maxPixelsPerByte > src.Size() {
		return nil, raster.TooShort(src, picture)
	}
	return picture.Decoded(env, src, "JPEG", decode)
}

func describe(r io.Reader) (raster.Picture, error) {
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

// Decode fills dst with the rows of a JPEG stream inside another format, and
// returns how many bytes that took. The stream must be as wide as want, and
// may have fewer rows.
func Decode(dst, stream []byte, want raster.Picture) (int, error) {
	got, err := describe(bytes.NewReader(stream))
	if err != nil {
		return 0, err
	}
	if err := got.Fits(want); err != nil {
		return 0, err
	}
	return got.Size(), decode(dst[:got.Size()], stream)
}

func decode(dst, stream []byte) error {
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
