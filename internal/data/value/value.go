// Package value holds plain data (attributes, msgpack, CBOR, pickled dicts)
// and writes it as JSON by the tree's rules: bytes that are not UTF-8 become
// {"base64": "..."}, NaN and the infinities become strings, and integers keep
// all their bits.
package value

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"
)

// A Value is one of this package's types. A nil Value is null.
type Value interface {
	appendJSON(dst []byte) []byte
}

// The kinds of value.
type (
	// Bool is true or false.
	Bool bool
	// Int is an integer that fits 64 signed bits.
	Int int64
	// Uint is an unsigned integer.
	Uint uint64
	// Float is a double.
	Float float64
	// Text is a string or a run of bytes.
	Text string
	// Raw is compact JSON that is written as it is, such as a huge integer.
	Raw string
	// List is an array.
	List []Value
	// Object is a map that keeps its order.
	Object []Pair
)

// A Pair is one key of an Object.
type Pair struct {
	Key   string
	Value Value
}

// Get returns the last value under key, or nil.
func (o Object) Get(key string) Value {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].Key == key {
			return o[i].Value
		}
	}
	return nil
}

// With appends a key, as the built-in append does.
func (o Object) With(key string, v Value) Object { return append(o, Pair{key, v}) }

// Ints returns a list of integers, such as a shape.
func Ints(numbers []int64) List {
	list := make(List, len(numbers))
	for i, n := range numbers {
		list[i] = Int(n)
	}
	return list
}

// Lengths undoes Ints. It reports false unless v is a list of integers, none negative.
func Lengths(v Value) ([]int64, bool) {
	list, ok := v.(List)
	lengths := make([]int64, len(list))
	for i, item := range list {
		n, isInt := item.(Int)
		if !isInt || n < 0 {
			return nil, false
		}
		lengths[i] = int64(n)
	}
	return lengths, ok
}

// Append appends v to dst as compact JSON.
func Append(dst []byte, v Value) []byte {
	if v == nil {
		return append(dst, "null"...)
	}
	return v.appendJSON(dst)
}

// Document returns v as the content of a JSON file.
func Document(v Value) []byte { return append(Append(nil, v), '\n') }

func (b Bool) appendJSON(dst []byte) []byte { return strconv.AppendBool(dst, bool(b)) }
func (i Int) appendJSON(dst []byte) []byte  { return strconv.AppendInt(dst, int64(i), 10) }
func (u Uint) appendJSON(dst []byte) []byte { return strconv.AppendUint(dst, uint64(u), 10) }
func (r Raw) appendJSON(dst []byte) []byte  { return append(dst, r...) }

// Floats are spelled as Python spells them, so that 1.0 reads back as a float.
func (f Float) appendJSON(dst []byte) []byte {
	x := float64(f)
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, `"NaN"`...)
	case math.IsInf(x, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(dst, `"-Infinity"`...)
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.AppendFloat(dst, x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.AppendFloat(dst, x, 'f', 1, 64)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, 64)
}

func (t Text) appendJSON(dst []byte) []byte {
	if utf8.ValidString(string(t)) {
		return appendString(dst, string(t))
	}
	dst = append(dst, `{"base64":"`...)
	return append(base64.StdEncoding.AppendEncode(dst, []byte(t)), `"}`...)
}

func appendString(dst []byte, s string) []byte {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return out.Bytes()[:out.Len()-1]
}

func (l List) appendJSON(dst []byte) []byte {
	dst = append(dst, '[')
	for i, v := range l {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = Append(dst, v)
	}
	return append(dst, ']')
}

func (o Object) appendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, pair := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = Append(append(appendKey(dst, pair.Key), ':'), pair.Value)
	}
	return append(dst, '}')
}
