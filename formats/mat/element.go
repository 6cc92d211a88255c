package mat

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// All that follows the file's header is elements (MathWorks' MAT-File Format), each
// padded to 8 bytes unless it is compressed:
//
//	element        type (4), n (4), n bytes
//	small element  one word (4) of n << 16 | type, and up to 4 bytes
const (
	miInt8, miUint8, miUint16, miInt32, miUint32 = 1, 2, 4, 5, 6
	miMatrix, miCompressed                       = 14, 15
	miUTF8, miUTF16, miUTF32                     = 16, 17, 18

	tagSize = 8
)

// storedTypes are the types of elements that hold numbers.
var storedTypes = map[uint64]dtype.Type{
	1: dtype.Int8, 2: dtype.Uint8, 3: dtype.Int16, 4: dtype.Uint16, 5: dtype.Int32, 6: dtype.Uint32,
	7: dtype.Float32, 9: dtype.Float64, 12: dtype.Int64, 13: dtype.Uint64,
}

// An element is a type and where its bytes lie.
type element struct {
	kind      uint64
	off, size int64
}

// A cursor goes through the elements from at to end. src may stop short of end.
type cursor struct {
	src     source.Source
	big     bool
	at, end int64
}

func (c *cursor) damagedf(format string, args ...any) error {
	return source.Damagedf(c.src, c.at, format, args...)
}

func (c *cursor) next(ctx context.Context) (element, error) {
	var tag [tagSize]byte
	if c.end-c.at < tagSize {
		return element{}, c.damagedf("an array ends before all its parts have come")
	}
	if err := source.ReadFull(ctx, c.src, tag[:], c.at); err != nil {
		return element{}, err
	}
	first := dtype.Word(tag[:4], c.big)
	e, room := element{first, c.at + tagSize, int64(dtype.Word(tag[4:], c.big))}, c.end-c.at-tagSize
	if first>>16 != 0 {
		e, room = element{first & 0xffff, c.at + 4, int64(first >> 16)}, 4
	}
	if e.size > room {
		return element{}, c.damagedf("an element of %d bytes runs past the end of what holds it", e.size)
	}
	c.at += (e.off + e.size - c.at + 7) &^ 7
	return e, nil
}

// inside returns a cursor over the parts of an element.
func (c *cursor) inside(e element) cursor { return cursor{c.src, c.big, e.off, e.off + e.size} }

// read returns the bytes of an element, which errors call what.
func (c *cursor) read(ctx context.Context, e element, what string, limit int64) ([]byte, error) {
	if e.size > limit {
		return nil, source.Unsupportedf(c.src, "offset %d: %s of %d bytes is past the limit of %d", e.off, what, e.size, limit)
	}
	return source.Read(ctx, c.src, e.off, e.size)
}

// text reads the next element, which holds one or more names.
func (c *cursor) text(ctx context.Context, limit int64) ([]byte, error) {
	e, err := c.next(ctx)
	if err != nil {
		return nil, err
	}
	if e.kind != miInt8 && e.kind != miUint8 && e.kind != miUTF8 {
		return nil, c.damagedf("an element of type %d stands where a name belongs", e.kind)
	}
	return c.read(ctx, e, "a name", limit)
}

// words reads the next element, which holds from one to limit integers of 32 bits.
func (c *cursor) words(ctx context.Context, what string, limit int64) ([]int64, error) {
	e, err := c.next(ctx)
	if err != nil {
		return nil, err
	}
	if e.kind != miInt32 && e.kind != miUint32 || e.size < 4 || e.size%4 != 0 {
		return nil, c.damagedf("an element of type %d and %d bytes stands where %s belongs", e.kind, e.size, what)
	}
	stored, err := c.read(ctx, e, what, 4*limit)
	words := make([]int64, len(stored)/4)
	for i := range words {
		words[i] = int64(int32(dtype.Word(stored[4*i:][:4], c.big)))
	}
	return words, err
}
