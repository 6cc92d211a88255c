package value

import (
	"bytes"
	"errors"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// ParseMsgpack reads one MessagePack value, with integers as ParseJSON gives
// them. A key that is not text becomes its JSON, and an extension becomes
// {"ext": type, "data": bytes}. The result does not refer to data.
func ParseMsgpack(data []byte) (Value, error) {
	rest := bytes.NewReader(data)
	v, err := (&msgpackParser{Decoder: msgpack.NewDecoder(rest), rest: rest}).value(0)
	switch {
	case errors.Is(err, fault.ErrUnsupported):
		return nil, err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fault.Damagedf("MessagePack is cut short at %d bytes", len(data))
	case err == nil && rest.Len() > 0:
		return nil, errSeveral("MessagePack")
	}
	if err != nil {
		return nil, fault.Damagedf("MessagePack offset %d: %w", len(data)-rest.Len(), err)
	}
	return v, nil
}

type msgpackParser struct {
	*msgpack.Decoder
	tally
	rest *bytes.Reader // which the decoder reads with no buffer of its own
}

func (p *msgpackParser) value(depth int) (Value, error) {
	code, err := p.PeekCode()
	if err == nil {
		err = p.admit(depth)
	}
	switch {
	case err != nil:
		return nil, err
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		return p.list(depth + 1)
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		return p.object(depth + 1)
	case msgpcode.IsString(code), msgpcode.IsBin(code):
		return p.text(p.DecodeBytesLen())
	case msgpcode.IsExt(code):
		kind, n, err := p.DecodeExtHeader()
		data, err := p.text(n, err)
		return Object{{"ext", Int(kind)}, {"data", data}}, err
	}
	scalar, err := p.DecodeInterfaceLoose()
	return fromScalar(scalar), err
}

// fromScalar converts what a decoder gives for a number, a bool or null.
func fromScalar(scalar any) Value {
	switch scalar := scalar.(type) {
	case bool:
		return Bool(scalar)
	case int64:
		return Int(scalar)
	case uint64:
		return unsigned(scalar)
	case float64:
		return Float(scalar)
	}
	return nil
}

// text reads n bytes, unless reading their length failed with err.
func (p *msgpackParser) text(n int, err error) (Value, error) {
	if err != nil {
		return nil, err
	}
	if n < 0 || n > p.rest.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	data := make([]byte, n)
	err = p.ReadFull(data)
	return Text(data), err
}

// count checks the length n of a list or a map, unless reading it failed with err.
func (p *msgpackParser) count(n int, err error) (int, error) {
	switch {
	case err != nil:
		return 0, err
	case n > p.rest.Len():
		return 0, io.ErrUnexpectedEOF
	}
	return n, p.expect(uint64(n))
}

func (p *msgpackParser) list(depth int) (Value, error) {
	list := List{}
	n, err := p.count(p.DecodeArrayLen())
	for ; n > 0 && err == nil; n-- {
		var item Value
		item, err = p.value(depth)
		list = append(list, item)
	}
	return list, err
}

func (p *msgpackParser) object(depth int) (Value, error) {
	object := Object{}
	n, err := p.count(p.DecodeMapLen())
	for ; n > 0 && err == nil; n-- {
		var pair Pair
		pair, err = readPair(func() (Value, error) { return p.value(depth) })
		object = append(object, pair)
	}
	return object, err
}
