package png

import (
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

// A pass holds every dx-th pixel from x, of every dy-th row from y.
type pass struct{ x, y, dx, dy int }

var (
	onePass = []pass{{0, 0, 1, 1}}
	adam7   = []pass{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}
)

func (h *header) passes() []pass {
	if h.interlaced {
		return adam7
	}
	return onePass
}

// measure returns the pixels and bytes in each row of a pass, and its rows.
func (h *header) measure(p pass) (width, rowSize, rows int) {
	width = (h.Width - p.x + p.dx - 1) / p.dx
	if width == 0 {
		return 0, 0, 0
	}
	return width, (width*h.Channels*h.depth + 7) / 8, (h.Height - p.y + p.dy - 1) / p.dy
}

// filteredSize is the length of the inflated data: rows, each after a filter byte.
func (h *header) filteredSize() (size int64) {
	for _, p := range h.passes() {
		_, rowSize, rows := h.measure(p)
		size += int64(rows) * int64(1+rowSize)
	}
	return size
}

// decode fills dst from the chunks that start with the first IDAT or fdAT.
func (h *header) decode(dst, chunks []byte) error {
	spare := scratch.New(int(h.filteredSize()))
	defer spare.Release()
	filtered := spare.Bytes
	if err := inflate(filtered, chunks); err != nil {
		return err
	}
	for _, p := range h.passes() {
		_, rowSize, rows := h.measure(p)
		if err := h.decodePass(dst, filtered, p); err != nil {
			return err
		}
		filtered = filtered[rows*(1+rowSize):]
	}
	return nil
}

func inflate(dst, chunks []byte) error {
	joined := scratch.New(len(chunks))
	defer joined.Release()
	stream := joined.Bytes[:0]
	// Other chunks may lie between those of a frame, whose end is known. A still picture's end at the first.
	for framed := len(chunks) >= 8 && string(chunks[4:8]) == "fdAT"; len(chunks) >= 8 && (framed || string(chunks[4:8]) == "IDAT"); {
		kind, data, rest, err := cutChunk(chunks)
		switch chunks = rest; {
		case err != nil:
			return err
		case kind == "IDAT":
			stream = append(stream, data...)
		case kind == "fdAT" && len(data) >= sequenceSize:
			stream = append(stream, data[sequenceSize:]...)
		}
	}
	return codec.Zlib(dst, stream)
}

func (h *header) decodePass(dst, filtered []byte, p pass) error {
	width, rowSize, rows := h.measure(p)
	pixel := h.Channels * h.Type.Size
	above := make([]byte, rowSize)
	var unpacked []byte
	if h.depth < 8 {
		unpacked = make([]byte, width)
	}
	for y := range rows {
		line := filtered[y*(1+rowSize):][:1+rowSize]
		row := line[1:]
		if err := unfilter(line[0], row, above, pixel); err != nil {
			return err
		}
		above = row
		if h.depth < 8 {
			raster.Unpack(unpacked, row, h.depth, h.gain())
			row = unpacked
		}
		raster.Scatter(dst[((p.y+y*p.dy)*h.Width+p.x)*pixel:], row, pixel, p.dx*pixel)
	}
	return nil
}

// gain scales narrow gray samples so that white is 255. Indices stay as they are.
func (h *header) gain() byte {
	if h.indexed || h.depth >= 8 {
		return 1
	}
	return 255 / (1<<h.depth - 1)
}
