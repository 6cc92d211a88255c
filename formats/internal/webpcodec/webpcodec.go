// Package webpcodec decodes a WebP picture: a file, a frame of an animation or a tile of a
// TIFF. golang.org/x/image decodes it; lossy pictures are then turned to RGB as libwebp does.
package webpcodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"

	"golang.org/x/image/webp"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// A WebP file (RFC 9649) starts, little-endian:
//
//	offset  size  field
//	0       12    "RIFF", the length of the rest, "WEBP"
//	12      8     "VP8 " (lossy), "VP8L" (lossless) or "VP8X" (extended), and a length
//	20      1     VP8X: flags
//	24      1     VP8L: the end of its size fields, and the flag for alpha
const (
	HeaderSize   = 25
	HasAlpha     = 0x10 // in both places
	hasAnimation = 0x02
)

// Animated reports whether the file that starts with head is an animation.
func Animated(head []byte) bool { return string(head[12:16]) == "VP8X" && head[20]&hasAnimation != 0 }

// Describe reads the header of a file, whose first HeaderSize bytes are head.
func Describe(head []byte, file io.Reader) (raster.Picture, error) {
	config, err := webp.DecodeConfig(file)
	picture := raster.Picture{Width: config.Width, Height: config.Height, Channels: 3, Type: dtype.Uint8}
	if err != nil {
		return picture, err
	}
	chunk := string(head[12:16])
	if chunk == "VP8X" && head[20]&HasAlpha != 0 || chunk == "VP8L" && head[24]&HasAlpha != 0 {
		picture.Channels = 4
	}
	return picture, nil
}

// DecodePart fills dst with the rows of a WebP stream inside another format, and
// returns how many bytes that took. The stream must be as wide as want, and
// may have fewer rows.
func DecodePart(dst, stream []byte, want raster.Picture) (int, error) {
	if len(stream) < HeaderSize {
		return 0, errors.New("the WebP header is cut short")
	}
	got, err := Describe(stream, bytes.NewReader(stream))
	if err != nil {
		return 0, err
	}
	if want.Channels == 4 {
		got.Channels = 4 // Encoders leave out alpha that is all opaque.
	}
	if err := got.Fits(want); err != nil {
		return 0, err
	}
	return got.Size(), Decode(dst[:got.Size()], stream, got.Channels)
}

// Decode fills dst with all the pixels of a still picture, in 3 or 4 channels.
func Decode(dst, stream []byte, channels int) error {
	if err := checkLossySize(stream); err != nil {
		return err
	}
	decoded, err := webp.Decode(bytes.NewReader(stream))
	if err != nil {
		return err
	}
	if size := decoded.Bounds().Size(); size.X*size.Y*channels != len(dst) {
		return fmt.Errorf("it holds %d x %d pixels, which is not what its header says", size.Y, size.X)
	}
	switch m := decoded.(type) {
	case *image.NRGBA:
		if channels == 4 {
			copy(dst, m.Pix)
		} else {
			raster.DropAlpha(dst, m.Pix)
		}
	case *image.YCbCr:
		convert(dst, m, channels)
	case *image.NYCbCrA:
		convert(dst, &m.YCbCr, channels)
		if channels == 4 {
			raster.Scatter(dst[3:], m.A, 1, 4)
		}
	default:
		return fmt.Errorf("unexpected colour model %T", m)
	}
	return nil
}

// checkLossySize refuses a size that the bytes cannot fill, before the library allocates
// for it. A key frame (RFC 6386) has its width and height at 6 and 8, and codes the modes of
// each block of 16 x 16 pixels with fixed probabilities, which cost more than a bit.
func checkLossySize(stream []byte) error {
	const firstChunk, chunkHead, frameHead, sideMask = 12, 8, 10, 1<<14 - 1
	for at := int64(firstChunk); at+chunkHead+frameHead <= int64(len(stream)); {
		size, data := int64(binary.LittleEndian.Uint32(stream[at+4:])), stream[at+chunkHead:]
		if string(stream[at:at+4]) == "VP8 " {
			width, height := int(binary.LittleEndian.Uint16(data[6:])&sideMask), int(binary.LittleEndian.Uint16(data[8:])&sideMask)
			if (width/16)*(height/16) > 8*len(data) {
				return fmt.Errorf("%d bytes cannot hold the %d x %d pixels that it declares", len(data), height, width)
			}
		}
		at += chunkHead + size + size%2
	}
	return nil
}

// convert applies the equations of BT.601, whose luma runs from 16 to 235, in
// libwebp's fixed point. A fourth channel is made opaque.
func convert(dst []byte, m *image.YCbCr, channels int) {
	width := m.Rect.Dx()
	size, step := m.Rect.Size().Add(image.Pt(1, 1)).Div(2), image.Pt(2, 2)
	blues, reds := raster.NewPlane(m.Cb, m.CStride, size, step, raster.LikeWebP), raster.NewPlane(m.Cr, m.CStride, size, step, raster.LikeWebP)
	for y := range m.Rect.Dy() {
		blue, red := blues.Row(y), reds.Row(y)
		for x, luma := range m.Y[y*m.YStride:][:width] {
			l, cb, cr := int32(luma)*19077>>8, int32(blue[x]), int32(red[x])
			pixel := dst[(y*width+x)*channels:][:channels]
			pixel[channels-1] = 255
			pixel[0] = raster.Clamp((l + cr*26149>>8 - 14234) >> 6)
			pixel[1] = raster.Clamp((l - cb*6419>>8 - cr*13320>>8 + 8708) >> 6)
			pixel[2] = raster.Clamp((l + cb*33050>>8 - 17685) >> 6)
		}
	}
}
