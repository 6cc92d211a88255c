// Package ifd reads the image file directories of a TIFF file, and the values of their
// tags, for the formats that are built on TIFF. Start at ReadHeader. A File is for one goroutine,
// but for its Src and Order.
package ifd

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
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
	// MaxText is how much of a tag Text returns.
	MaxText = 1 << 16
	// MaxPages bounds a chain of directories.
	MaxPages = 1 << 22

	maxEntries        = 4096
	classic, extended = 42, 43
)

// integerSizes gives the size of each type that holds whole numbers or bytes.
var integerSizes = [...]int64{1: 1, 2: 1, 3: 2, 4: 4, 6: 1, 7: 1, 8: 2, 9: 4, 13: 4, 16: 8, 17: 8, 18: 8}

// A File is a TIFF file whose header has been read.
type File struct {
	Src   source.Source
	Order binary.ByteOrder
	word  int64
	// unread is how many more bytes of directories and values may be read. Pages
	// can share tables, so without it a small file could fill all memory.
	unread int64
}

// ReadHeader also returns the offset of the first directory.
func ReadHeader(ctx context.Context, src source.Source) (*File, int64, error) {
	head, err := source.Read(ctx, src, 0, 8)
	if err != nil {
		return nil, 0, err
	}
	f := &File{Src: src, Order: binary.LittleEndian, word: 4, unread: min(src.Size(), math.MaxInt64/8)*4 + 1<<20}
	if string(head[:2]) == "MM" {
		f.Order = binary.BigEndian
	}
	switch f.Order.Uint16(head[2:]) {
	case classic:
		return f, f.number(head[4:]), nil
	case extended:
		f.word = 8
		first, err := source.Read(ctx, src, 8, 8)
		return f, f.number(first), err
	}
	return nil, 0, source.Unsupportedf(src, "not a TIFF file")
}

func (f *File) read(ctx context.Context, off, n int64) ([]byte, error) {
	if err := source.CheckRange(f.Src, off, n); err != nil {
		return nil, err
	}
	if f.unread -= n; f.unread < 0 {
		return nil, source.Damagedf(f.Src, off, "the pages' tables are together far longer than the file")
	}
	return source.Read(ctx, f.Src, off, n)
}

func (f *File) number(b []byte) int64 {
	switch len(b) {
	case 1:
		return int64(b[0])
	case 2:
		return int64(f.Order.Uint16(b))
	case 4:
		return int64(f.Order.Uint32(b))
	case 8:
		return int64(min(f.Order.Uint64(b), math.MaxInt64))
	}
	return 0
}

// A Directory gives the values of tags. It keeps the first error it meets.
type Directory struct {
	*File
	// At is where it lies, and Next where the next one does, or 0.
	At, Next int64
	entries  []byte
	Err      error
}

// Directory reads the directory at an offset.
func (f *File) Directory(ctx context.Context, at int64) (*Directory, error) {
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
		return nil, source.Damagedf(f.Src, at, "a directory claims %d entries", count)
	}
	size := count * (4 + 2*f.word)
	body, err := f.read(ctx, at+countSize, size+f.word)
	if err != nil {
		return nil, err
	}
	return &Directory{File: f, At: at, entries: body[:size], Next: f.number(body[size:])}, nil
}

// entry returns a tag's entry, or nil.
func (d *Directory) entry(tag uint16) []byte {
	for e := d.entries; len(e) > 0 && d.Err == nil; e = e[4+2*d.word:] {
		if d.Order.Uint16(e) == tag {
			return e
		}
	}
	return nil
}

// Count returns how many values a tag has.
func (d *Directory) Count(tag uint16) int64 {
	if e := d.entry(tag); e != nil {
		return d.number(e[4 : 4+d.word])
	}
	return 0
}

// values returns the bytes of a tag's first values, up to limit, and the size of one.
func (d *Directory) values(ctx context.Context, tag uint16, limit int64) (data []byte, size int64) {
	e := d.entry(tag)
	if e == nil {
		return nil, 1
	}
	if kind := int(d.Order.Uint16(e[2:])); kind < len(integerSizes) {
		size = integerSizes[kind]
	}
	if size == 0 {
		d.Err = source.Damagedf(d.Src, d.At, "tag %d does not hold whole numbers", tag)
		return nil, 1
	}
	return d.stored(ctx, e, size, limit), size
}

// stored returns the bytes of an entry's first values, which have the given size.
func (d *Directory) stored(ctx context.Context, e []byte, size, limit int64) (data []byte) {
	count, place := d.number(e[4:4+d.word]), e[4+d.word:][:d.word]
	if count <= d.word/size {
		return place[:min(count, limit)*size]
	}
	data, d.Err = d.read(ctx, d.number(place), min(count, limit)*size)
	return data
}

// Numbers returns the first values of a tag of whole numbers, up to limit.
func (d *Directory) Numbers(ctx context.Context, tag uint16, limit int64) []int64 {
	data, size := d.values(ctx, tag, limit)
	numbers := make([]int64, int64(len(data))/size)
	for i := range numbers {
		numbers[i] = d.number(data[int64(i)*size:][:size])
	}
	return numbers
}

// Scalar returns the first value of a tag. It saturates at 31 bits, so that the product of two cannot overflow.
func (d *Directory) Scalar(ctx context.Context, tag uint16, otherwise int) int {
	if data, _ := d.values(ctx, tag, 1); len(data) > 0 {
		return int(min(d.number(data), math.MaxInt32))
	}
	return otherwise
}

// Text returns the start of a tag of text or bytes.
func (d *Directory) Text(ctx context.Context, tag uint16) string {
	return d.LongText(ctx, tag, MaxText)
}

// LongText is Text for up to limit bytes.
func (d *Directory) LongText(ctx context.Context, tag uint16, limit int64) string {
	data, _ := d.values(ctx, tag, limit)
	return strings.TrimRight(string(data), "\x00")
}

// Floats returns the first values of a tag of fractions, floats or whole numbers, up to limit.
func (d *Directory) Floats(ctx context.Context, tag uint16, limit int64) (floats []float64) {
	const rational, signedRational, single, double = 5, 10, 11, 12
	e := d.entry(tag)
	if e == nil {
		return nil
	}
	size, parse := int64(8), func(b []byte) float64 { return math.Float64frombits(d.Order.Uint64(b)) }
	switch d.Order.Uint16(e[2:]) {
	case double:
	case single:
		size, parse = 4, func(b []byte) float64 { return float64(math.Float32frombits(d.Order.Uint32(b))) }
	case rational:
		parse = func(b []byte) float64 { return float64(d.Order.Uint32(b)) / float64(d.Order.Uint32(b[4:])) }
	case signedRational:
		parse = func(b []byte) float64 {
			return float64(int32(d.Order.Uint32(b))) / float64(int32(d.Order.Uint32(b[4:])))
		}
	default:
		for _, n := range d.Numbers(ctx, tag, limit) {
			floats = append(floats, float64(n))
		}
		return floats
	}
	for b := range slices.Chunk(d.stored(ctx, e, size, limit), int(size)) {
		floats = append(floats, parse(b))
	}
	return floats
}

// Skip drops the entries up to the first of a tag, so that a second one can be read.
func (d *Directory) Skip(tag uint16) {
	if e := d.entry(tag); e != nil {
		d.entries = e[4+2*d.word:]
	}
}

// ErrLoop marks the damage of a chain that never ends. Every directory has been visited.
var ErrLoop = errors.New("the chain of pages leads back to an earlier one")

// Walk visits the chain of directories that starts at an offset, until an error.
func (f *File) Walk(ctx context.Context, at int64, visit func(*Directory) error) error {
	for seen := map[int64]bool{}; at != 0; {
		if seen[at] {
			return source.Damagedf(f.Src, at, "%w", ErrLoop)
		}
		if seen[at] = true; len(seen) > MaxPages {
			return source.Unsupportedf(f.Src, "it has more than the limit of %d pages", MaxPages)
		}
		d, err := f.Directory(ctx, at)
		if err == nil {
			err = cmp.Or(ctx.Err(), visit(d))
		}
		if err != nil {
			return err
		}
		at = d.Next
	}
	return nil
}
