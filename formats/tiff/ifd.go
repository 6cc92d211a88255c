package tiff

import (
	"context"
	"encoding/binary"
	"math"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A TIFF 6.0 file is a chain of directories, one for each page. BigTIFF widens
// what is marked w from 4 bytes to 8, and the count of entries from 2 to 8.
//
//	header     "II" or "MM" (the byte order), 42 (BigTIFF: 43, 8, 0), first directory (w)
//	directory  count of entries, entries, next directory (w) or 0
//	entry      tag (2), type (2), count (w), the values if they fit, else their offset (w)
const (
	tagSubfileType     = 254
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagFillOrder       = 266
	tagDescription     = 270
	tagStripOffsets    = 273
	tagSamples         = 277
	tagRowsPerStrip    = 278
	tagStripSizes      = 279
	tagPlanar          = 284
	tagT4Options       = 292
	tagPredictor       = 317
	tagColourMap       = 320
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileSizes       = 325
	tagSampleFormat    = 339
	tagJPEGTables      = 347
	tagSubsampling     = 530
	tagImageDepth      = 32997
	tagMetaMorphPlanes = 33629 // UIC2, whose count is that of the planes
	tagGDALNoData      = 42113
	maxEntries         = 4096
	maxTextValue       = 1 << 16
	classic, extended  = 42, 43
)

// integerSizes gives the size of each type that holds whole numbers or bytes.
var integerSizes = [...]int64{1: 1, 2: 1, 3: 2, 4: 4, 6: 1, 7: 1, 8: 2, 9: 4, 13: 4, 16: 8, 17: 8, 18: 8}

type file struct {
	src   source.Source
	order binary.ByteOrder
	word  int64
	// unread is how many more bytes of directories and values may be read. Pages
	// can share tables, so without it a small file could fill all memory.
	unread int64
}

// readHeader also returns the offset of the first directory.
func readHeader(ctx context.Context, src source.Source) (*file, int64, error) {
	head, err := source.Read(ctx, src, 0, 8)
	if err != nil {
		return nil, 0, err
	}
	f := &file{src: src, order: binary.LittleEndian, word: 4, unread: min(src.Size(), math.MaxInt64/8)*4 + 1<<20}
	if string(head[:2]) == "MM" {
		f.order = binary.BigEndian
	}
	switch f.order.Uint16(head[2:]) {
	case classic:
		return f, f.number(head[4:]), nil
	case extended:
		f.word = 8
		first, err := source.Read(ctx, src, 8, 8)
		return f, f.number(first), err
	}
	return nil, 0, source.Unsupportedf(src, "not a TIFF file")
}

func (f *file) read(ctx context.Context, off, n int64) ([]byte, error) {
	if err := source.CheckRange(f.src, off, n); err != nil {
		return nil, err
	}
	if f.unread -= n; f.unread < 0 {
		return nil, source.Damagedf(f.src, off, "the pages' tables are together far longer than the file")
	}
	return source.Read(ctx, f.src, off, n)
}

func (f *file) number(b []byte) int64 {
	switch len(b) {
	case 1:
		return int64(b[0])
	case 2:
		return int64(f.order.Uint16(b))
	case 4:
		return int64(f.order.Uint32(b))
	case 8:
		return int64(min(f.order.Uint64(b), math.MaxInt64))
	}
	return 0
}

// A directory gives the values of tags. It keeps the first error it meets.
type directory struct {
	*file
	at, next int64
	entries  []byte
	err      error
}

func (f *file) directory(ctx context.Context, at int64) (*directory, error) {
	countSize := int64(2)
	if f.word == 8 {
		countSize = 8
	}
	head, err := f.read(ctx, at, countSize)
	if err != nil {
		return nil, err
	}
	count := f.number(head)
	if count > maxEntries {
		return nil, source.Damagedf(f.src, at, "a directory claims %d entries", count)
	}
	size := count * (4 + 2*f.word)
	body, err := f.read(ctx, at+countSize, size+f.word)
	if err != nil {
		return nil, err
	}
	return &directory{file: f, at: at, entries: body[:size], next: f.number(body[size:])}, nil
}

// entry returns a tag's entry, or nil.
func (d *directory) entry(tag uint16) []byte {
	for e := d.entries; len(e) > 0 && d.err == nil; e = e[4+2*d.word:] {
		if d.order.Uint16(e) == tag {
			return e
		}
	}
	return nil
}

// count returns how many values a tag has.
func (d *directory) count(tag uint16) int64 {
	if e := d.entry(tag); e != nil {
		return d.number(e[4 : 4+d.word])
	}
	return 0
}

// values returns the bytes of a tag's first values, up to limit, and the size of one.
func (d *directory) values(ctx context.Context, tag uint16, limit int64) (data []byte, size int64) {
	e := d.entry(tag)
	if e == nil {
		return nil, 1
	}
	if kind := int(d.order.Uint16(e[2:])); kind < len(integerSizes) {
		size = integerSizes[kind]
	}
	if size == 0 {
		d.err = source.Damagedf(d.src, d.at, "tag %d does not hold whole numbers", tag)
		return nil, 1
	}
	count, place := d.number(e[4:4+d.word]), e[4+d.word:][:d.word]
	if count <= d.word/size {
		return place[:min(count, limit)*size], size
	}
	data, d.err = d.read(ctx, d.number(place), min(count, limit)*size)
	return data, size
}

func (d *directory) numbers(ctx context.Context, tag uint16, limit int64) []int64 {
	data, size := d.values(ctx, tag, limit)
	numbers := make([]int64, int64(len(data))/size)
	for i := range numbers {
		numbers[i] = d.number(data[int64(i)*size:][:size])
	}
	return numbers
}

// scalar saturates at 31 bits, so that the product of two cannot overflow.
func (d *directory) scalar(ctx context.Context, tag uint16, otherwise int) int {
	if data, _ := d.values(ctx, tag, 1); len(data) > 0 {
		return int(min(d.number(data), math.MaxInt32))
	}
	return otherwise
}

func (d *directory) text(ctx context.Context, tag uint16) string {
	data, _ := d.values(ctx, tag, maxTextValue)
	return strings.TrimRight(string(data), "\x00")
}
