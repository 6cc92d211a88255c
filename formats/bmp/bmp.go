// Package bmp reads a Windows or OS/2 bitmap as an array.
//
// x/image/bmp is not used because it has no run-length coding and no OS/2 header.
package bmp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is BMP.
var Format = &formats.Format{
	Name:       "bmp",
	Extensions: []string{".bmp"},
	Leaf:       true,
	Sniff:      sniff,
	Open:       open,
}

// A BMP file is little-endian:
//
//	offset  size  field
//	0       2     "BM"
//	10      4     the offset of the pixels
//	14      4     n, the length of the header from here
//	18      8     width, height (negative: top row first); 2 bytes each if n is 12
//	28      2     bits to a pixel; at 24 if n is 12
//	30      4     compression
//	46      4     colours in the palette, or 0 for all
//	54      16    with bit fields: masks for red, green, blue and, if n >= 56, alpha
//	14+n          the palette: blue, green, red and, unless n is 12, a spare byte
//
// Rows are padded to 4 bytes.
const (
	fileHeaderSize = 14
	coreHeaderSize = 12
	masksAt        = 54
)

// The compressions.
const (
	plain = iota
	rle8
	rle4
	bitFields
)

var (
	le          = binary.LittleEndian
	headerSizes = []uint32{coreHeaderSize, 40, 52, 56, 64, 108, 124}
	depths      = map[uint32][]int{plain: {1, 2, 4, 8, 16, 24, 32}, rle8: {8}, rle4: {4}, bitFields: {16, 24, 32}}
)

type header struct {
	raster.Picture
	size, dataAt int64
	depth        int
	colours      int64
	compression  uint32
	topFirst     bool
	masks        []uint32 // one for each channel, unless there is a palette
}

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if len(head) >= fileHeaderSize+4 && bytes.HasPrefix(head, []byte("BM")) && slices.Contains(headerSizes, le.Uint32(head[14:])) {
		return formats.Likely
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	b := make([]byte, masksAt+16)
	if err := source.ReadFull(ctx, src, b[:min(int64(len(b)), src.Size())], 0); err != nil {
		return nil, err
	}
	if sniff(ctx, in, b) == formats.No {
		return nil, source.Unsupportedf(src, "not a BMP file")
	}
	h := parseHeader(b)
	if err := h.check(src); err != nil {
		return nil, err
	}
	array, err := h.Decoded(env, src, "BMP", func(dst, file []byte) error { return h.decode(dst, file[h.dataAt:]) })
	if err == nil && h.masks == nil {
		err = h.addPalette(ctx, array, src)
	}
	return array, err
}

func parseHeader(b []byte) *header {
	h := &header{size: int64(le.Uint32(b[14:])), dataAt: int64(le.Uint32(b[10:]))}
	if h.size == coreHeaderSize {
		h.Width, h.Height, h.depth = int(le.Uint16(b[18:])), int(le.Uint16(b[20:])), int(le.Uint16(b[24:]))
	} else {
		h.Width, h.Height, h.depth = int(int32(le.Uint32(b[18:]))), int(int32(le.Uint32(b[22:]))), int(le.Uint16(b[28:]))
		h.compression, h.colours = le.Uint32(b[30:]), int64(le.Uint32(b[46:]))
	}
	if h.Height < 0 {
		h.Height, h.topFirst = -h.Height, true
	}
	switch {
	case h.compression == bitFields:
		h.masks = []uint32{le.Uint32(b[masksAt:]), le.Uint32(b[masksAt+4:]), le.Uint32(b[masksAt+8:])}
		if alpha := le.Uint32(b[masksAt+12:]); h.size >= 56 && alpha != 0 {
			h.masks = append(h.masks, alpha)
		}
	case h.depth == 16:
		h.masks = []uint32{0x7c00, 0x3e0, 0x1f}
	case h.depth > 16:
		h.masks = []uint32{0xff0000, 0xff00, 0xff}
	}
	if h.masks == nil && h.dataAt == fileHeaderSize+h.size { // Some writers forget to count the palette.
		h.dataAt += h.paletteSize()
	}
	h.Channels, h.Type = max(len(h.masks), 1), dtype.Uint8
	return h
}

func (h *header) check(src source.Source) error {
	if err := source.CheckRange(src, fileHeaderSize, h.size); err != nil {
		return err
	}
	if !slices.Contains(depths[h.compression], h.depth) {
		return source.Unsupportedf(src, "BMP compression %d at %d bits a pixel is not read; convert it to PNG", h.compression, h.depth)
	}
	for _, mask := range h.masks {
		if f := newField(mask); f.top == 0 || f.top > 255 || f.top&(f.top+1) != 0 {
			return source.Unsupportedf(src, "the BMP colour mask %#x is not a run of 1 to 8 bits", mask)
		}
	}
	if err := h.Check(src); err != nil {
		return err
	}
	if h.dataAt < fileHeaderSize+h.size {
		return source.Damagedf(src, 10, "the pixels start at %d, inside the header", h.dataAt)
	}
	if h.runLength() {
		return source.CheckRange(src, h.dataAt, 2)
	}
	return source.CheckRange(src, h.dataAt, int64((h.Height-1)*h.stride()+(h.Width*h.depth+7)/8))
}

func (h *header) runLength() bool { return h.compression == rle4 || h.compression == rle8 }
func (h *header) stride() int     { return (h.Width*h.depth + 31) / 32 * 4 }

func (h *header) entrySize() int64 {
	if h.size == coreHeaderSize {
		return 3
	}
	return 4
}

func (h *header) paletteSize() int64 {
	colours := int64(1) << min(h.depth, 8)
	return min(cmp.Or(h.colours, colours), colours) * h.entrySize()
}

func (h *header) addPalette(ctx context.Context, array *formats.Array, src source.Source) error {
	at, entry := fileHeaderSize+h.size, h.entrySize()
	stored, err := source.Read(ctx, src, at, min(h.paletteSize(), (h.dataAt-at)/entry*entry))
	if err != nil {
		return err
	}
	var rgb []byte
	for bgr := range slices.Chunk(stored, int(entry)) {
		rgb = append(rgb, bgr[2], bgr[1], bgr[0])
	}
	array.Data = array.Data.WithAttrs(raster.Palette(rgb))
	return nil
}
