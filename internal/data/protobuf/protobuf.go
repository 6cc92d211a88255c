// Package protobuf walks a protocol buffer in place, for readers that need to
// know where each value lies and cannot afford a copy.
package protobuf

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed is the error for bytes that are not a protocol buffer.
var ErrMalformed = errors.New("malformed protocol buffer")

// A Field is one field of a message.
type Field struct {
	Number protowire.Number
	Type   protowire.Type
	// Data is the field's content, without its tag or length. It is a slice of
	// the message that keeps the rest of its capacity.
	Data []byte
}

// Is reports whether f has this number and holds bytes, a message or packed numbers.
func (f Field) Is(number protowire.Number) bool {
	return f.Number == number && f.Type == protowire.BytesType
}

// Walk visits the fields of message in order.
func Walk(message []byte, visit func(Field) error) error {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return ErrMalformed
		}
		message = message[n:]
		field := Field{Number: number, Type: kind}
		if kind == protowire.BytesType {
			field.Data, n = protowire.ConsumeBytes(message)
		} else if n = protowire.ConsumeFieldValue(number, kind, message); n >= 0 {
			field.Data = message[:n]
		}
		if n < 0 {
			return ErrMalformed
		}
		if err := visit(field); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}

// AppendVarints appends the low size bytes of each of the field's integers,
// packed or not, to dst, little-endian. A field of another type adds nothing.
func (f Field) AppendVarints(dst []byte, size int) ([]byte, error) {
	if f.Type != protowire.VarintType && f.Type != protowire.BytesType {
		return dst, nil
	}
	for data := f.Data; len(data) > 0; {
		v, n := protowire.ConsumeVarint(data)
		if n < 0 {
			return nil, ErrMalformed
		}
		dst = protowire.AppendFixed64(dst, v)[:len(dst)+size]
		data = data[n:]
	}
	return dst, nil
}

// Fixed returns the field's numbers of 4 or 8 bytes, packed or not. A field of
// another type has none.
func (f Field) Fixed(size int) ([]byte, error) {
	switch {
	case f.Type == protowire.BytesType && len(f.Data)%size != 0:
		return nil, ErrMalformed
	case f.Type == protowire.BytesType, f.Type == protowire.Fixed32Type && size == 4, f.Type == protowire.Fixed64Type && size == 8:
		return f.Data, nil
	}
	return nil, nil
}

// Offset returns where a field's Data starts in a message that holds it, at any depth.
func Offset(message, data []byte) int64 { return int64(cap(message) - cap(data)) }
