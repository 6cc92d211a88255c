package arrow

import (
	"encoding/binary"
	"errors"
)

var errOffset = errors.New("an offset in its metadata leads outside it")

// A flatbuffer is a message's metadata. A read outside it gives zeros and sets err.
type flatbuffer struct {
	data []byte
	err  error
}

func (b *flatbuffer) bytes(at, n int64) []byte {
	if at < 0 || n < 0 || n > int64(len(b.data))-at {
		b.err = errOffset
		return nil
	}
	return b.data[at : at+n]
}

// signed reads a little-endian integer of up to 8 bytes.
func signed(b []byte) int64 {
	var word [8]byte
	copy(word[8-len(b):], b)
	return int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*len(b))
}

// follow returns the table that the offset at a place leads to.
func (b *flatbuffer) follow(at int64) table { return table{b, at + signed(b.bytes(at, 4))} }

// A table has numbered fields, each of which may be absent. So may the table: then at is 0.
type table struct {
	*flatbuffer
	at int64
}

func rootOf(data []byte) table { return (&flatbuffer{data: data}).follow(0) }

// find returns where a field lies, or 0.
func (t table) find(field int64) int64 {
	if t.at == 0 {
		return 0
	}
	vtable, slot := t.at-signed(t.bytes(t.at, 4)), 4+2*field
	if slot >= signed(t.bytes(vtable, 2))&0xffff {
		return 0
	}
	if offset := signed(t.bytes(vtable+slot, 2)) & 0xffff; offset != 0 {
		return t.at + offset
	}
	return 0
}

func (t table) integer(field, size, otherwise int64) int64 {
	if at := t.find(field); at != 0 {
		return signed(t.bytes(at, size))
	}
	return otherwise
}

func (t table) table(field int64) table {
	if at := t.find(field); at != 0 {
		return t.follow(at)
	}
	return table{t.flatbuffer, 0}
}

// vector returns the bytes of a string or of a vector of structs, and where they begin.
func (t table) vector(field, itemSize int64) (items []byte, at int64) {
	if at = t.table(field).at; at == 0 {
		return nil, 0
	}
	return t.bytes(at+4, signed(t.bytes(at, 4))*itemSize), at + 4
}

func (t table) text(field int64) []byte {
	text, _ := t.vector(field, 1)
	return text
}

// tables iterates over a vector of tables.
func (t table) tables(field int64) func(yield func(table) bool) {
	return func(yield func(table) bool) {
		offsets, at := t.vector(field, 4)
		for i := int64(0); i < int64(len(offsets)); i += 4 {
			if !yield(t.follow(at + i)) {
				return
			}
		}
	}
}

// lookup returns the value of a key in a vector of KeyValue.
func (t table) lookup(field int64, key string) string {
	for pair := range t.tables(field) {
		if string(pair.text(0)) == key {
			return string(pair.text(1))
		}
	}
	return ""
}
