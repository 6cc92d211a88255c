package bmp

import (
	"errors"
	"math/bits"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
)

// A field is where one channel lies in a pixel, and its greatest value.
type field struct {
	shift int
	top   uint32
}

func newField(mask uint32) field {
	shift := bits.TrailingZeros32(mask)
	return field{shift, mask >> shift}
}

// row returns the part of dst for the y-th stored row.
func (h *header) row(dst []byte, y int) []byte {
	if !h.topFirst {
		y = h.Height - 1 - y
	}
	size := h.Width * h.Channels
	return dst[y*size:][:size]
}

func (h *header) decode(dst, data []byte) error {
	if h.runLength() {
		return h.expandRuns(dst, data)
	}
	for y := range h.Height {
		out, in := h.row(dst, y), data[y*h.stride():]
		switch {
		case h.depth < 8:
			raster.Unpack(out, in, h.depth, 1)
		case h.depth == 8:
			copy(out, in)
		default:
			for channel, mask := range h.masks {
				h.extract(out[channel:], in, newField(mask))
			}
		}
	}
	return nil
}

// extract scales one channel of a row to 8 bits.
func (h *header) extract(out, in []byte, f field) {
	size := h.depth / 8
	if f.top == 255 && f.shift%8 == 0 && f.shift < h.depth {
		for x := range h.Width {
			out[x*h.Channels] = in[x*size+f.shift/8]
		}
		return
	}
	for x := range h.Width {
		var pixel [4]byte
		copy(pixel[:size], in[x*size:])
		out[x*h.Channels] = byte(le.Uint32(pixel[:]) >> f.shift & f.top * 255 / f.top)
	}
}

// Run-length data is pairs of bytes: a count and the value to repeat, or 0 and
// one of these codes, or 0 and a count of literal pixels, padded to 2 bytes.
const (
	endOfRow = iota
	endOfPicture
	move // by the next two bytes, right and on
)

var errRunsCut = errors.New("the run-length data is cut short")

// expandRuns leaves skipped pixels at index 0, and drops those past a row's end.
func (h *header) expandRuns(dst, data []byte) error {
	clear(dst)
	var buffer [256]byte
	for x, y := 0, 0; y < h.Height; {
		if len(data) < 2 {
			return errRunsCut
		}
		count, code := int(data[0]), data[1]
		data = data[2:]
		var pixels []byte
		switch {
		case count > 0:
			pixels = h.repeat(buffer[:count], code)
		case code == endOfRow:
			x, y = 0, y+1
		case code == endOfPicture:
			return nil
		case code == move:
			if len(data) < 2 {
				return errRunsCut
			}
			x, y, data = x+int(data[0]), y+int(data[1]), data[2:]
		default:
			size := (int(code)*h.depth + 15) / 16 * 2
			if len(data) < size {
				return errRunsCut
			}
			pixels = buffer[:code]
			raster.Unpack(pixels, data, h.depth, 1)
			data = data[size:]
		}
		if len(pixels) > 0 {
			x += copy(h.row(dst, y)[min(x, h.Width):], pixels)
		}
	}
	return nil
}

// repeat fills run with value, or at 4 bits with its two halves in turn.
func (h *header) repeat(run []byte, value byte) []byte {
	pair := [2]byte{value, value}
	if h.depth == 4 {
		pair = [2]byte{value >> 4, value & 15}
	}
	for i := range run {
		run[i] = pair[i%2]
	}
	return run
}
