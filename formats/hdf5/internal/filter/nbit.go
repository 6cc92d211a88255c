package filter

import (
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// maxNBitFields bounds the numbers and plain bytes in one item.
const maxNBitFields = 1 << 16

// An nbitField is a number of which only some bits are stored.
type nbitField struct {
	offset, size, precision, shift int
	big                            bool
}

// The parameters of nbit are their count, 1 if nothing is packed, the number of
// items, and the type. A chunk is the significant bits of each field in turn.
func unpackNBit(f Filter, src []byte, out *output) ([]byte, error) {
	if f.param(1) == 1 {
		return src, nil
	}
	t := nbitType{filter: f, at: 3}
	size := t.read(0)
	if t.bad || size == 0 || f.param(2) > out.limit/size {
		return nil, fault.Unsupportedf("nbit describes a type that is not supported; rewrite the dataset with h5repack")
	}
	dst, err := out.take(f.param(2) * size)
	if err != nil {
		return nil, err
	}
	clear(dst)
	packed := bitReader{data: src}
	for item := dst; len(item) > 0 && packed.err() == nil; item = item[size:] {
		for _, field := range t.fields {
			dtype.PutWord(item[field.offset:][:field.size], packed.read(field.precision)<<field.shift, field.big)
		}
	}
	return dst, packed.err()
}

// An nbitType flattens the parameters that describe a type. Each type is its
// class and its size, then:
//
//	1  number    order, precision, shift
//	2  array     the type of its items
//	3  compound  a count, and each member's offset and type
//	4  other     nothing: its bytes are stored whole
type nbitType struct {
	filter Filter
	at     int
	fields []nbitField
	bad    bool
}

func (t *nbitType) next() int {
	t.at++
	t.bad = t.bad || t.at > len(t.filter.Params)
	return t.filter.param(t.at - 1)
}

func (t *nbitType) add(field nbitField) {
	t.fields = append(t.fields, field)
	t.bad = t.bad || len(t.fields) > maxNBitFields || field.size > 8 || field.precision == 0 || field.shift+field.precision > 8*field.size
}

// read adds the fields of a type at an offset, and returns its size.
func (t *nbitType) read(offset int) int {
	class, size := t.next(), t.next()
	switch class {
	case 1:
		t.add(nbitField{offset: offset, size: size, big: t.next() == 1, precision: t.next(), shift: t.next()})
	case 2:
		t.readArray(offset, size)
	case 3:
		for count := t.next(); count > 0 && !t.bad; count-- {
			at := t.next()
			if end := at + t.read(offset+at); end > size {
				t.bad = true
			}
		}
	case 4:
		for i := 0; i < size && !t.bad; i++ {
			t.add(nbitField{offset: offset + i, size: 1, precision: 8})
		}
	default:
		t.bad = true
	}
	return size
}

func (t *nbitType) readArray(offset, size int) {
	first := len(t.fields)
	step := t.read(offset)
	item := t.fields[first:]
	t.bad = t.bad || len(item) == 0 || step > size
	for at := step; at+step <= size && !t.bad; at += step {
		for _, field := range item {
			field.offset += at
			t.add(field)
		}
	}
}
