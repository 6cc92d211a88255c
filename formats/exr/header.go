package exr

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// An OpenEXR file ("OpenEXR File Layout") is little-endian:
//
//	magic (4), version and flags (4)
//	for each part: attributes, each a name, a type name, a size (4) and a value; then 0
//	with many parts: 0
//	for each part: the offset (8) of each chunk, those of full resolution first
//	chunks: [part (4)], first row (4) or tile x, y and levels (16), size (4), data
//
// Names end with 0. A chunk's data, once decompressed, is rows, and a row is
// all samples of one channel, then of the next, in the order of the list.
const (
	magic         = "\x76\x2f\x31\x01"
	flagTiled     = 0x200
	flagDeep      = 0x800
	flagMultipart = 0x1000

	maxHeaderSize = 64 << 20
)

var (
	le         = binary.LittleEndian
	pixelTypes = []dtype.Type{dtype.Uint32, dtype.Float16, dtype.Float32}
)

type channel struct {
	name       string
	kind       dtype.Type
	subsampled bool
	before     int // the bytes that earlier channels have in a pixel
}

// A box is xmin, ymin, xmax and ymax, all inside it.
type box [4]int64

func (b box) value() value.Value { return value.Ints(b[:]) }

type header struct {
	name                  string
	channels              []channel
	pixelSize             int
	compression           byte
	data, display         box
	tiled, deep           bool
	tileWidth, tileHeight int
	chunkCount            int64
}

// A headerReader counts what it has read, and keeps its first error.
type headerReader struct {
	*bufio.Reader
	at  int64
	err error
}

func (r *headerReader) name() string {
	if r.err != nil {
		return ""
	}
	var name []byte
	name, r.err = r.ReadSlice(0)
	r.at += int64(len(name))
	return string(bytes.TrimSuffix(name, []byte{0}))
}

// take returns n bytes, or after an error nil. Memory grows only as they arrive.
func (r *headerReader) take(n int64) []byte {
	if r.err != nil {
		return nil
	}
	var b bytes.Buffer
	n, r.err = io.CopyN(&b, r.Reader, n)
	if r.at += n; r.err != nil {
		return nil
	}
	return b.Bytes()
}

func (r *headerReader) uint32() uint32 {
	if b := r.take(4); b != nil {
		return le.Uint32(b)
	}
	return 0
}

// readHeaders also returns the file's flags and where its headers end.
func readHeaders(ctx context.Context, src source.Source) (headers []*header, flags uint32, end int64, err error) {
	r := &headerReader{Reader: bufio.NewReader(io.NewSectionReader(source.ReaderAt(ctx, src), 0, min(src.Size(), maxHeaderSize)))}
	if start := r.take(4); r.err == nil && string(start) != magic {
		return nil, 0, 0, source.Unsupportedf(src, "not an OpenEXR file")
	}
	flags = r.uint32()
	for more := true; more && r.err == nil; more = flags&flagMultipart != 0 {
		h := &header{tiled: flags&flagTiled != 0, deep: flags&(flagDeep|flagMultipart) == flagDeep}
		if !h.read(r) {
			break
		}
		headers = append(headers, h)
	}
	switch {
	case r.err != nil && r.at >= maxHeaderSize:
		r.err = fault.Unsupportedf("it is longer than the limit of %d bytes", maxHeaderSize)
	case r.err == nil && len(headers) == 0:
		r.err = errors.New("it is empty")
	}
	return headers, flags, r.at, raster.Blame(src, fmt.Sprintf("offset %d: header", r.at), r.err)
}

// read reports whether there were any attributes.
func (h *header) read(r *headerReader) bool {
	seen := map[string]bool{}
	for name := r.name(); name != "" && r.err == nil; name = r.name() {
		r.name()
		if data := r.take(int64(r.uint32())); r.err == nil {
			seen[name], r.err = true, h.set(name, data)
		}
	}
	for _, name := range []string{"channels", "compression", "dataWindow", "displayWindow"} {
		if r.err == nil && len(seen) > 0 && !seen[name] {
			r.err = fmt.Errorf("the attribute %s is missing", name)
		}
	}
	return len(seen) > 0
}

var attributeSizes = map[string]int{"compression": 1, "dataWindow": 16, "displayWindow": 16, "tiles": 9, "chunkCount": 4}

func (h *header) set(name string, data []byte) error {
	if size, fixed := attributeSizes[name]; fixed && len(data) != size {
		return fmt.Errorf("the attribute %s has %d bytes in place of %d", name, len(data), size)
	}
	switch name {
	case "channels":
		return h.setChannels(data)
	case "compression":
		h.compression = data[0]
	case "dataWindow":
		h.data = parseBox(data)
	case "displayWindow":
		h.display = parseBox(data)
	case "tiles":
		h.tileWidth, h.tileHeight = int(le.Uint32(data)), int(le.Uint32(data[4:]))
	case "chunkCount":
		h.chunkCount = int64(le.Uint32(data))
	case "name":
		h.name = string(data)
	case "type":
		h.tiled, h.deep = string(data) == "tiledimage", bytes.HasPrefix(data, []byte("deep"))
	}
	return nil
}

func parseBox(data []byte) (b box) {
	for i := range b {
		b[i] = int64(int32(le.Uint32(data[4*i:])))
	}
	return b
}

// setChannels reads, for each, a name, the type (4), 4 spare bytes, and the
// sampling in x and y (4 each).
func (h *header) setChannels(list []byte) error {
	h.channels, h.pixelSize = nil, 0
	for len(list) > 0 && list[0] != 0 {
		name, rest, _ := bytes.Cut(list, []byte{0})
		if len(rest) < 16 || le.Uint32(rest) >= uint32(len(pixelTypes)) {
			return fmt.Errorf("channel %q has no known type", name)
		}
		c := channel{name: string(name), kind: pixelTypes[le.Uint32(rest)], before: h.pixelSize}
		if n := len(h.channels); n > 0 && h.channels[n-1].name >= c.name {
			return fmt.Errorf("channel %q is out of order", name)
		}
		c.subsampled = le.Uint32(rest[8:]) != 1 || le.Uint32(rest[12:]) != 1
		h.channels, h.pixelSize, list = append(h.channels, c), h.pixelSize+c.kind.Size, rest[16:]
	}
	if len(h.channels) == 0 {
		return errors.New("it has no channels")
	}
	return nil
}
