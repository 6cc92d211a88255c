package tiff

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// segment is the layout of a segment at its full size.
func (p *page) segment() raster.Picture {
	s := p.tile()
	s.Channels /= p.planes
	return s
}

// packedRow is the length of a segment's row, which is padded to a whole byte.
func (p *page) packedRow() int { return (p.tileWidth*p.segment().Channels*p.bits + 7) / 8 }

// rows counts the rows of segment i that lie inside the picture.
func (p *page) rows(i int) int {
	return min(p.tileHeight, p.Height-i/p.across()%p.down()*p.tileHeight)
}

func (p *page) absent(i int) bool { return p.offsets[i] == 0 && p.sizes[i] == 0 }

// storedSize is how many bytes of segment i are read.
func (p *page) storedSize(i int) int64 {
	if p.compression == uncompressed {
		return min(p.sizes[i], int64(p.rows(i))*int64(p.packedRow()))
	}
	return p.sizes[i]
}

// checkSegment refuses a segment that is cut, or too short for its rows.
func (p *page) checkSegment(i int) error {
	if p.absent(i) {
		return nil
	}
	need, ratio := int64(p.rows(i))*int64(p.packedRow()), codings[p.compression].maxRatio
	if p.offsets[i] == 0 || ratio > 0 && need/ratio > p.sizes[i] {
		return source.Damagedf(p.file.Src, p.offsets[i], "strip or tile %d has %d bytes, too few for its pixels", i, p.sizes[i])
	}
	return source.CheckRange(p.file.Src, p.offsets[i], p.storedSize(i))
}

// decodeSegment fills dst with segment i at its full size.
func (p *page) decodeSegment(ctx context.Context, dst []byte, i int) error {
	if p.absent(i) {
		codec.Repeat(dst, p.emptySample())
		return nil
	}
	if err := p.checkSegment(i); err != nil {
		return err
	}
	packed, rows := dst, p.rows(i)
	if !p.wholeBytes() {
		spare := scratch.New(p.tileHeight * p.packedRow())
		defer spare.Release()
		packed = spare.Bytes
	}
	err := source.View(ctx, p.file.Src, p.offsets[i], p.storedSize(i), func(stored []byte) error {
		err := p.decompress(packed, stored, rows*p.packedRow())
		if err != nil {
			err = raster.Blame(p.file.Src, fmt.Sprintf("offset %d: %s strip or tile %d", p.offsets[i], codings[p.compression].name, i), err)
		}
		return err
	})
	if err != nil {
		return err
	}
	p.restoreRows(dst, packed, rows)
	return nil
}

// decompress fills at least need bytes of dst.
func (p *page) decompress(dst, stored []byte, need int) error {
	if p.lowBitFirst && p.compression != jpegCoded {
		stored = bytes.Clone(stored)
		for i, b := range stored {
			stored[i] = bits.Reverse8(b)
		}
	}
	n, err := codings[p.compression].decode(p, dst, stored, need)
	if err == nil && n < need {
		return io.ErrUnexpectedEOF
	}
	return err
}

// restoreRows undoes packing and prediction, and clears the rows past the picture.
func (p *page) restoreRows(dst, packed []byte, rows int) {
	s := p.segment()
	var spare []byte
	if p.predictor == floatPredictor {
		spare = make([]byte, s.RowSize())
	}
	for y := range rows {
		row := dst[y*s.RowSize():][:s.RowSize()]
		if !p.wholeBytes() {
			unpack(row, packed[y*p.packedRow():], p.bits, s.Type.Size)
		}
		switch p.predictor {
		case integerPredictor:
			accumulate(row, s.Type.Size, s.Channels, s.Type.Big)
		case floatPredictor:
			copy(spare, row)
			accumulate(spare, 1, s.Channels, false)
			joinBytePlanes(row, spare, s.Type.Size)
		}
	}
	clear(dst[rows*s.RowSize():])
}

// unpack widens samples of up to 32 bits, stored highest bit first, to size bytes, little-endian.
func unpack(dst, packed []byte, width, size int) {
	var held, count uint
	for len(dst) > 0 {
		for count < uint(width) {
			held, packed, count = held<<8|uint(packed[0]), packed[1:], count+8
		}
		count -= uint(width)
		sample := held >> count & (1<<width - 1)
		for i := range size {
			dst[i] = byte(sample >> (8 * i))
		}
		dst = dst[size:]
	}
}

// accumulate turns differences between neighbouring pixels into samples.
func accumulate(row []byte, size, channels int, big bool) {
	le, step := binary.LittleEndian, size*channels
	if big {
		swap(row, size)
		defer swap(row, size)
	}
	for lane := 0; lane < step; lane += size {
		var sum uint64
		switch size {
		case 1:
			for i := lane; i < len(row); i += step {
				sum += uint64(row[i])
				row[i] = byte(sum)
			}
		case 2:
			for i := lane; i < len(row); i += step {
				sum += uint64(le.Uint16(row[i:]))
				le.PutUint16(row[i:], uint16(sum))
			}
		case 4:
			for i := lane; i < len(row); i += step {
				sum += uint64(le.Uint32(row[i:]))
				le.PutUint32(row[i:], uint32(sum))
			}
		default:
			for i := lane; i < len(row); i += step {
				sum += le.Uint64(row[i:])
				le.PutUint64(row[i:], sum)
			}
		}
	}
}

func swap(row []byte, size int) {
	for at := 0; at < len(row); at += size {
		for i, j := at, at+size-1; i < j; i, j = i+1, j-1 {
			row[i], row[j] = row[j], row[i]
		}
	}
}

// joinBytePlanes makes little-endian samples from a row that holds the highest
// bytes of all samples, then the next highest, and so on.
func joinBytePlanes(dst, planes []byte, size int) {
	count := len(dst) / size
	for plane := range size {
		raster.Scatter(dst[size-1-plane:], planes[plane*count:][:count], 1, size)
	}
}
