// Package png writes PNG files, uncompressed so that their size is known. The
// standard library cannot begin one in the middle.
package png

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec/inflate"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// Output is data.png and frames/png/.
var Output = &outputs.ForArray{
	Extension: "png",
	Listed:    outputs.Always,
	Open: func(a outputs.Array) (node.Node, error) {
		encoder, err := newEncoder(a.Data.Type(), a.Data.Shape())
		if err != nil {
			return nil, err
		}
		return a.File(a.Data, encoder), nil
	},
	Frames: func(a outputs.Array) (outputs.Frames, error) {
		encoder, err := newEncoder(a.Data.Type(), a.Data.FrameShape())
		if err != nil {
			return nil, err
		}
		return a.Frames(a.Data, encoder), nil
	},
}

// The scan lines, each a zero and big-endian samples, are cut into stored
// deflate blocks. Each block has a chunk, and so a CRC, of its own, which lets
// a read start anywhere (PNG, RFC 1950, RFC 1951):
//
//	signature | IHDR | IDAT: zlib header | IDAT: block ... | IDAT: Adler-32 | IEND
//
// Only the Adler-32 needs every pixel.
type png struct {
	head              source.Source
	itemSize, rowSize int64
	linesSize, blocks int64
}

const (
	blockSize     = 1<<16 - 1
	chunkOverhead = 12
	blockOverhead = chunkOverhead + 5
	pngTailSize   = 2*chunkOverhead + 4
)

var colourTypes = map[int64]byte{1: 0, 3: 2, 4: 6}

func newEncoder(t dtype.Type, shape []int64) (encode.Encoder, error) {
	p, isPicture := outputs.PictureOf(shape)
	if !isPicture {
		return nil, outputs.NoPicture("PNG", shape)
	}
	if t.Kind != dtype.Uint || t.Size > 2 {
		return nil, outputs.CannotHold("PNG", t, "clip/uint8/ or clip/uint16/")
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(p.Width)), uint32(p.Height))
	head := appendChunk([]byte("\x89PNG\r\n\x1a\n"), "IHDR", append(header, byte(8*t.Size), colourTypes[p.Channels], 0, 0, 0))
	w := &png{head: source.Bytes("PNG header", appendChunk(head, "IDAT", []byte{0x78, 0x01})), itemSize: int64(t.Size)}
	w.rowSize = p.Width * p.Channels * w.itemSize
	w.linesSize = p.Height * (1 + w.rowSize)
	w.blocks = (w.linesSize + blockSize - 1) / blockSize
	return w, nil
}

func appendChunk(dst []byte, kind string, data []byte) []byte {
	return sealChunk(append(beginChunk(dst, kind, len(data)), data...), len(data))
}

func beginChunk(dst []byte, kind string, size int) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(size)), kind...)
}

func sealChunk(dst []byte, size int) []byte {
	return binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(dst[len(dst)-size-4:]))
}

func (w *png) bodySize() int64 { return w.linesSize + w.blocks*blockOverhead }

func (w *png) Size(int64) int64 { return w.head.Size() + w.bodySize() + pngTailSize }

func (w *png) Encode(items source.Source) source.Source {
	f := pngFile{w, items}
	return pngSource{source.Concat(items.Name(), w.head,
		encode.Generated(items.Name(), w.bodySize(), blockSize+blockOverhead, f.appendBlock),
		encode.Generated(items.Name(), pngTailSize, pngTailSize, f.appendTail)), items}
}

type pngSource struct {
	source.Source
	items source.Source
}

func (s pngSource) Traits() source.Traits {
	traits := source.TraitsOf(s.items)
	traits.Decoded = "PNG scan lines"
	return traits
}

type pngFile struct {
	*png
	items source.Source
}

func (f pngFile) blockLength(i int64) int { return int(min(blockSize, f.linesSize-i*blockSize)) }

func (f pngFile) appendBlock(ctx context.Context, dst []byte, i int64) ([]byte, error) {
	n, final := f.blockLength(i), byte(0)
	if i == f.blocks-1 {
		final = 1
	}
	dst = beginChunk(slices.Grow(dst, n+blockOverhead), "IDAT", 5+n)
	dst = append(dst, final, byte(n), byte(n>>8), ^byte(n), ^byte(n>>8))
	err := f.readLines(ctx, dst[len(dst):len(dst)+n], i*blockSize)
	return sealChunk(dst[:len(dst)+n], 5+n), err
}

func (f pngFile) appendTail(ctx context.Context, dst []byte, _ int64) ([]byte, error) {
	sum, spare := uint32(1), scratch.New(f.blockLength(0))
	defer spare.Release()
	for i := range f.blocks {
		lines := spare.Bytes[:f.blockLength(i)]
		if err := f.readLines(ctx, lines, i*blockSize); err != nil {
			return nil, err
		}
		sum = inflate.UpdateAdler(sum, lines)
	}
	return appendChunk(appendChunk(dst, "IDAT", binary.BigEndian.AppendUint32(nil, sum)), "IEND", nil), nil
}

// readLines fills p with the scan lines from an offset in them.
func (f pngFile) readLines(ctx context.Context, p []byte, off int64) error {
	line := 1 + f.rowSize
	itemsBefore := func(off int64) int64 { return off - (off+line-1)/line }
	// Either end may split a sample, so the range is widened to whole ones.
	from, to := itemsBefore(off), itemsBefore(off+int64(len(p)))
	swap := f.itemSize - 1
	at := from & swap
	return source.View(ctx, f.items, from-at, to+to&swap-(from-at), func(items []byte) error {
		for column := off % line; len(p) > 0; column = 0 {
			if column == 0 {
				p[0], p, column = 0, p[1:], 1
			}
			run := p[:min(int64(len(p)), line-column)]
			if swap == 0 {
				copy(run, items[at:])
			} else {
				for i := range run {
					run[i] = items[(at+int64(i))^1]
				}
			}
			p, at = p[len(run):], at+int64(len(run))
		}
		return nil
	})
}
