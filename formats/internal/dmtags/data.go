package dmtags

import (
	"context"

	"golang.org/x/text/encoding/unicode"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A type is a list of counts:
//
//	code                                  a number, as in numbers
//	15, name length, n, n * (name length, code)   a structure
//	18, n                                 a string of n bytes
//	20, the items' type, n                an array; of uint16, it is UTF-16 text
const (
	uint16Code = 4
	structCode = 15
	stringCode = 18
	arrayCode  = 20

	dataMark     = 0x25252525
	maxTypeWords = 1 << 12
	// Longer values are not read: they are pixels, or tables that no person reads.
	maxTextSize  = 8 << 10
	maxArraySize = 256
)

var numbers = map[uint64]dtype.Type{
	2: dtype.Int16, 3: dtype.Int32, uint16Code: dtype.Uint16, 5: dtype.Uint32, 6: dtype.Float32, 7: dtype.Float64,
	8: dtype.Boolean, 9: dtype.Int8, 10: dtype.Uint8, 11: dtype.Int64, 12: dtype.Uint64,
}

func (p *parser) data(ctx context.Context) *Data {
	words := p.typeWords()
	if p.err != nil {
		return nil
	}
	// The type of the items lies between the marks of arrays and their lengths.
	var shape []int64
	items := uint64(1)
	for len(words) > 2 && words[0] == arrayCode && len(shape) < maxDepth {
		length := words[len(words)-1]
		if left := uint64(p.file.Size() - p.at); items > 0 && length > left/items {
			p.damagedf("an array of %d items runs past the end; fetch or copy the file again", length)
			return nil
		}
		items, shape, words = items*length, append(shape, int64(length)), words[1:len(words)-1]
	}
	item, ok := itemType(words)
	if !ok {
		p.damagedf("a tag has the unknown type %d", words[0])
		return nil
	}
	d := &Data{Offset: p.at, Size: int64(items) * int64(item.Size), Big: p.big}
	if p.err = source.CheckRange(p.file, d.Offset, d.Size); p.err != nil {
		return nil
	}
	isText := len(shape) == 1 && words[0] == uint16Code
	if d.Size > maxTextSize || len(shape) > 1 || shape != nil && !isText && max(d.Size, shape[0]) > maxArraySize {
		p.skip(ctx, d.Size)
		return d
	}
	b := make([]byte, d.Size)
	p.read(b)
	if isText {
		text, _ := unicode.UTF16(unicode.Endianness(!p.big), unicode.IgnoreBOM).NewDecoder().Bytes(b) // Bad pairs become U+FFFD.
		d.Value = value.Text(text)
	} else {
		d.Value = item.WithOrder(p.big).Values(b, shape)
	}
	return d
}

func (p *parser) typeWords() []uint64 {
	mark, n := p.number(4), p.count()
	if mark != dataMark || n == 0 || n > maxTypeWords {
		p.damagedf("a tag's data does not start as it should")
		return nil
	}
	words := make([]uint64, n)
	for i := range words {
		words[i] = p.count()
	}
	return words
}

func itemType(words []uint64) (dtype.Type, bool) {
	switch {
	case words[0] == stringCode && len(words) == 2 && words[1] <= dtype.MaxSize:
		return dtype.Type{Kind: dtype.Bytes, Size: int(words[1])}, true
	case words[0] == structCode && len(words) >= 3 && words[2] == uint64(len(words)-3)/2:
		t := dtype.Type{Kind: dtype.Void, Fields: []dtype.Field{}}
		for i := 4; i < len(words); i += 2 {
			field, ok := numbers[words[i]]
			if !ok {
				return t, false
			}
			t.Fields = append(t.Fields, dtype.Field{Type: field, Offset: t.Size})
			t.Size += field.Size
		}
		return t, true
	}
	t, ok := numbers[words[0]]
	return t, ok && len(words) == 1
}
