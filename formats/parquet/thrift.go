package parquet

import (
	"encoding/binary"
	"errors"
	"iter"
)

// The types of Thrift's compact protocol. A struct is fields up to a zero byte;
// a field's first byte holds the step from the last id and the type.
const (
	thriftTrue, thriftFalse = 1, 2
	thriftByte              = 3
	thriftI16, thriftI64    = 4, 6
	thriftDouble            = 7
	thriftBinary            = 8
	thriftList, thriftSet   = 9, 10
	thriftMap               = 11
	thriftStruct            = 12
	thriftUUID              = 13

	maxThriftDepth = 32
)

var (
	errShort     = errors.New("it ends too soon")
	errMalformed = errors.New("it is malformed")
)

// A reader takes bytes and varints off the front of data. After its first
// error all reads give zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.data, r.err = nil, err
	}
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail(errShort)
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

// word reads a little-endian integer of n bytes.
func (r *reader) word(n int) uint64 {
	var word [8]byte
	copy(word[:], r.take(uint64(n)))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.data)
	switch {
	case n == 0:
		r.fail(errShort)
	case n < 0:
		r.fail(errMalformed)
	default:
		r.data = r.data[n:]
	}
	return v
}

func (r *reader) zigzag() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// A thrift reads the value that it stands at. One that is left unread, or is
// asked for as another type, is skipped.
type thrift struct {
	reader
	kind  byte
	depth int
}

func newThrift(data []byte) *thrift { return &thrift{reader: reader{data: data}, kind: thriftStruct} }

func (t *thrift) bool() bool { return t.kind == thriftTrue }

func (t *thrift) int() int64 {
	switch {
	case t.kind == thriftByte:
		return int64(int8(t.word(1)))
	case thriftI16 <= t.kind && t.kind <= thriftI64:
		return t.zigzag()
	}
	return 0
}

func (t *thrift) string() string {
	if t.kind != thriftBinary {
		return ""
	}
	return string(t.take(t.uvarint()))
}

// visit stands at a value of a kind while use runs, and then steps past it.
func (t *thrift) visit(kind byte, use func() bool) bool {
	if t.depth++; t.depth > maxThriftDepth {
		t.fail(errMalformed)
	}
	left := len(t.data)
	t.kind = kind
	more := t.err == nil && use()
	if more && len(t.data) == left {
		t.skip()
	}
	t.depth--
	return more && t.err == nil
}

// fields yields the id of each field of a struct.
func (t *thrift) fields() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if t.kind != thriftStruct {
			return
		}
		for id := int64(0); ; {
			head := byte(t.word(1))
			if head == 0 {
				return
			}
			if id += int64(head >> 4); head>>4 == 0 {
				id = t.zigzag()
			}
			if !t.visit(head&15, func() bool { return yield(id) }) {
				return
			}
		}
	}
}

// items stands at each item of a list.
func (t *thrift) items(yield func() bool) {
	if t.kind != thriftList && t.kind != thriftSet {
		return
	}
	head := byte(t.word(1))
	count := uint64(head >> 4)
	if count == 15 {
		count = t.uvarint()
	}
	for ; count > 0 && t.visit(itemKind(head&15), yield); count-- {
	}
}

// itemKind accounts for a bool taking a byte of its own outside a struct.
func itemKind(kind byte) byte {
	if kind == thriftTrue || kind == thriftFalse {
		return thriftByte
	}
	return kind
}

func (t *thrift) skip() {
	switch t.kind {
	case thriftTrue, thriftFalse:
	case thriftDouble:
		t.take(8)
	case thriftUUID:
		t.take(16)
	case thriftBinary:
		t.take(t.uvarint())
	case thriftList, thriftSet:
		for range t.items {
		}
	case thriftStruct:
		for range t.fields() {
		}
	case thriftMap:
		t.skipMap()
	default:
		if t.kind < thriftByte || t.kind > thriftI64 {
			t.fail(errMalformed)
		}
		t.int()
	}
}

func (t *thrift) skipMap() {
	count := t.uvarint()
	if count == 0 {
		return
	}
	kinds, unread := byte(t.word(1)), func() bool { return true }
	for ; count > 0 && t.visit(itemKind(kinds>>4), unread) && t.visit(itemKind(kinds&15), unread); count-- {
	}
}
