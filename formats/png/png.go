// Package png reads a PNG picture or animation as an array of its stored samples.
//
// image/png is not used because this decoder is 3 to 5 times as fast.
package png

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is PNG.
var Format = &formats.Format{
	Name:       "png",
	Extensions: []string{".png", ".apng"},
	Leaf:       true,
	Sniff:      magics.Sniff(signature),
	Open:       open,
}

// A PNG file (ISO/IEC 15948) is the signature and then chunks, big-endian:
//
//	offset  size  field
//	0       4     n, the length of the data
//	4       4     type: IHDR first, PLTE before IDAT, IEND last
//	8       n     data
//	8+n     4     CRC-32 of type and data
//
// IHDR holds width and height (4 bytes each), then a byte each for bit depth,
// colour type, compression, filter and interlace method. The data of the IDAT
// chunks, joined, is one zlib stream of filtered rows.
const (
	signature     = "\x89PNG\r\n\x1a\n"
	chunkOverhead = 12
	ihdrSize      = 13
	indexed       = 3 // the colour type of a palette picture
)

var colourTypes = map[byte]struct {
	channels int
	depths   []int
}{
	0:       {1, []int{1, 2, 4, 8, 16}},
	2:       {3, []int{8, 16}},
	indexed: {1, []int{1, 2, 4, 8}},
	4:       {2, []int{8, 16}},
	6:       {4, []int{8, 16}},
}

type header struct {
	raster.Picture
	depth                 int
	indexed, interlaced   bool
	declared              int // frames, or 0 if it is not animated
	palette, transparency []byte
	dataAt                int64 // of the first IDAT chunk
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	h, err := readHeader(ctx, src)
	if err != nil {
		return nil, err
	}
	if h.filteredSize()/codec.MaxDeflateRatio > src.Size()-h.dataAt {
		return nil, raster.TooShort(src, h.Picture)
	}
	var array *formats.Array
	if h.declared > 0 {
		array, err = openAnimation(ctx, env, src, h)
	} else {
		array, err = h.Decoded(env, src, "PNG", func(dst, file []byte) error { return h.decode(dst, file[h.dataAt:]) })
	}
	if err != nil {
		return nil, err
	}
	if h.indexed {
		array.Data = array.Data.WithAttrs(raster.Palette(h.palette))
	}
	return array, nil
}

func readHeader(ctx context.Context, src source.Source) (*header, error) {
	start, err := source.Read(ctx, src, 0, int64(len(signature)+chunkOverhead+ihdrSize))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(start, []byte(signature)) {
		return nil, source.Unsupportedf(src, "not a PNG file")
	}
	if string(start[len(signature)+4:][:4]) == "CgBI" {
		return nil, source.Unsupportedf(src, "Apple's CgBI variant of PNG is not read; save it as a standard PNG")
	}
	h, err := parseIHDR(start[len(signature):])
	if err != nil {
		return nil, source.Damagedf(src, int64(len(signature)), "%w", err)
	}
	if err := h.Check(src); err != nil {
		return nil, err
	}
	h.dataAt = int64(len(start))
	return h, h.findData(ctx, src)
}

func parseIHDR(b []byte) (*header, error) {
	kind, data, _, err := cutChunk(b)
	if err != nil {
		return nil, err
	}
	if kind != "IHDR" || len(data) != ihdrSize {
		return nil, errors.New("the first chunk is not IHDR")
	}
	colour := colourTypes[data[9]]
	h := &header{depth: int(data[8]), indexed: data[9] == indexed, interlaced: data[12] == 1}
	if !slices.Contains(colour.depths, h.depth) || data[10] != 0 || data[11] != 0 || data[12] > 1 {
		return nil, fmt.Errorf("PNG has no bit depth, colour type and methods %d", data[8:])
	}
	h.Picture = raster.Picture{
		Width:    int(binary.BigEndian.Uint32(data)),
		Height:   int(binary.BigEndian.Uint32(data[4:])),
		Channels: colour.channels,
		Type:     dtype.Type{Kind: dtype.Uint, Size: (h.depth + 7) / 8, Big: h.depth == 16},
	}
	return h, nil
}

// findData moves dataAt to the first IDAT chunk and notes what it passes.
func (h *header) findData(ctx context.Context, src source.Source) error {
	var head [8]byte
	for {
		err := source.ReadFull(ctx, src, head[:], h.dataAt)
		if err != nil {
			return err
		}
		size := chunkOverhead + int64(binary.BigEndian.Uint32(head[:]))
		switch kind := string(head[4:]); {
		case kind == "IDAT" && h.indexed && h.palette == nil:
			return source.Damagedf(src, h.dataAt, "a palette picture has no PLTE chunk")
		case kind == "IDAT":
			return nil
		case kind == "PLTE":
			h.palette, err = readSmallChunk(ctx, src, h.dataAt, size)
		case kind == "tRNS":
			h.transparency, err = readSmallChunk(ctx, src, h.dataAt, size)
		case kind == "acTL":
			var data []byte
			if data, err = readSmallChunk(ctx, src, h.dataAt, size); len(data) >= 4 {
				h.declared = int(binary.BigEndian.Uint32(data))
			}
		}
		if err != nil {
			return err
		}
		h.dataAt += size
	}
}

// readSmallChunk returns the data of a chunk that is no longer than a palette.
func readSmallChunk(ctx context.Context, src source.Source, at, size int64) ([]byte, error) {
	chunk, err := source.Read(ctx, src, at, min(size, chunkOverhead+3*256))
	if err != nil {
		return nil, err
	}
	_, data, _, err := cutChunk(chunk)
	if err != nil {
		return nil, source.Damagedf(src, at, "%w", err)
	}
	return data, nil
}

// cutChunk checks the chunk at the start of b and splits it off.
func cutChunk(b []byte) (kind string, data, rest []byte, err error) {
	if len(b) < chunkOverhead || int(binary.BigEndian.Uint32(b)) > len(b)-chunkOverhead {
		return "", nil, nil, errors.New("a chunk is cut short")
	}
	end := 8 + int(binary.BigEndian.Uint32(b))
	if crc32.ChecksumIEEE(b[4:end]) != binary.BigEndian.Uint32(b[end:]) {
		return "", nil, nil, fmt.Errorf("chunk %q fails its checksum", b[4:8])
	}
	return string(b[4:8]), b[8:end], b[end+4:], nil
}
