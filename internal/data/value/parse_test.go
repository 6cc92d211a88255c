package value

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
)

type parseCase struct {
	name, in, want string
	kind           error
}

var jsonCases = []parseCase{
	{name: "keys keep their order", in: ` {"b": [1, 2.0, -0.5e1], "a": {"": null}} `, want: `{"b":[1,2.0,-5.0],"a":{"":null}}`},
	{name: "integers are exact", in: `[18446744073709551615,-9223372036854775809]`, want: `[18446744073709551615,-9223372036854775809]`},
	{name: "Python's constants", in: `[NaN,Infinity,-Infinity,1e999,true]`, want: `["NaN","Infinity","-Infinity","Infinity",true]`},
	{name: "escapes", in: `"\u00e9\ud83d\ude00\"\\"`, want: `"é😀\"\\"`},
	{name: "byte order mark and CRLF", in: "\ufeff[\r\n1]\r\n", want: `[1]`},
	{name: "UTF-16 with a mark", in: "\xff\xfe\"\x00\xe9\x00\"\x00", want: `"é"`},
	{name: "UTF-16 big-endian with a mark", in: "\xfe\xff\x007", want: `7`},
	{name: "UTF-16 with no mark", in: "\x00[\x00]", kind: fault.ErrUnsupported},
	{name: "lone surrogates", in: `{"\udc80":["a\ud83d\n","\ude00\ud83d\u0041"],"\udc81":"\\ud800\/"}`, want: `{"\udc80":["a\ud83d\n","\ude00\ud83dA"],"\udc81":"\\ud800/"}`},
	{name: "Latin-1", in: "\"\xe9\"", kind: fault.ErrUnsupported},
	{name: "empty", kind: fault.ErrDamaged},
	{name: "last comma", in: `[1,]`, kind: fault.ErrDamaged},
	{name: "leading zero", in: `01`, kind: fault.ErrDamaged},
	{name: "bad escape", in: `"C:\data"`, kind: fault.ErrDamaged},
	{name: "cut in an escape", in: `"\`, kind: fault.ErrDamaged},
	{name: "two documents", in: `{} {}`, kind: fault.ErrDamaged},
	{name: "too deep", in: strings.Repeat("[", MaxDepth+9), kind: fault.ErrUnsupported},
}

var msgpackCases = []parseCase{
	{name: "keys keep their order", in: "\x82\xa1b\x92\xc3\xc0\x01\xa0", want: `{"b":[true,null],"1":""}`},
	{name: "integers are exact", in: "\x92\xcf\xff\xff\xff\xff\xff\xff\xff\xff\xff", want: `[18446744073709551615,-1]`},
	{name: "float32 is the double it equals", in: "\xca\x3d\xcc\xcc\xcd", want: `0.10000000149011612`},
	{name: "bytes", in: "\xc4\x01\xff", want: `{"base64":"/w=="}`},
	{name: "extension", in: "\xd4\x05x", want: `{"ext":5,"data":"x"}`},
	{name: "list as a key", in: "\x81\x92\x01\x02\x03", want: `{"[1,2]":3}`},
	{name: "map as a key", in: "\x81\x80\x03", kind: fault.ErrUnsupported},
	{name: "claimed length", in: "\xc6\xff\xff\xff\xff", kind: fault.ErrDamaged},
	{name: "claimed count", in: "\xdd\xff\xff\xff\xff", kind: fault.ErrDamaged},
	{name: "unused code", in: "\xc1", kind: fault.ErrDamaged},
	{name: "two values", in: "\x01\x01", kind: fault.ErrUnsupported},
	{name: "too deep", in: strings.Repeat("\x91", MaxDepth+9), kind: fault.ErrUnsupported},
}

var cborCases = []parseCase{
	{name: "keys keep their order", in: "\xa2\x61b\x82\xf5\xf6\x01\xf9\x3e\x00", want: `{"b":[true,null],"1":1.5}`},
	{name: "indefinite lengths", in: "\xbf\x61a\x9f\x01\xff\x61b\x7f\x61s\x61t\xff\xff", want: `{"a":[1],"b":"st"}`},
	{name: "long count", in: "\x99\x00\x01\x20", want: `[-1]`},
	{name: "least integer", in: "\x3b\xff\xff\xff\xff\xff\xff\xff\xff", want: `-18446744073709551616`},
	{name: "bignum", in: "\xc2\x49\x01\x00\x00\x00\x00\x00\x00\x00\x00", want: `18446744073709551616`},
	{name: "time", in: "\xc1\x05", want: `5`},
	{name: "other tag", in: "\xc4\x82\x21\x03", want: `{"tag":4,"value":[-2,3]}`},
	{name: "shared value", in: "\xd8\x1d\x00", kind: fault.ErrUnsupported},
	{name: "claimed count", in: "\x9a\x7f\xff\xff\xff", kind: fault.ErrDamaged},
	{name: "two values", in: "\x01\x01", kind: fault.ErrUnsupported},
	{name: "too deep", in: strings.Repeat("\x81", MaxDepth+9), kind: fault.ErrUnsupported},
}

func testParser(t *testing.T, parse func([]byte) (Value, error), cases []parseCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			v, err := parse([]byte(c.in))
			if !errors.Is(err, c.kind) {
				t.Fatalf("error %v, want %v", err, c.kind)
			}
			if got := string(Append(nil, v)); err == nil && got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestParseJSON(t *testing.T)    { testParser(t, ParseJSON, jsonCases) }
func TestParseMsgpack(t *testing.T) { testParser(t, ParseMsgpack, msgpackCases) }
func TestParseCBOR(t *testing.T)    { testParser(t, ParseCBOR, cborCases) }

func TestAListPastTheLimitIsRefusedByItsCount(t *testing.T) {
	data := append(binary.BigEndian.AppendUint32([]byte{0xdd}, maxItems), make([]byte, maxItems)...)
	if _, err := ParseMsgpack(data); !errors.Is(err, errTooMany) {
		t.Errorf("got %v", err)
	}
}

func TestJSONErrorSaysWhere(t *testing.T) {
	_, err := ParseJSON([]byte("{\n  'a': 1}"))
	if err == nil || !strings.Contains(err.Error(), "line 2, column 3") {
		t.Errorf("got %v", err)
	}
}

func fuzzParser(f *testing.F, parse func([]byte) (Value, error), cases []parseCase) {
	for _, c := range cases {
		f.Add([]byte(c.in))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := parse(data)
		if err == nil && !json.Valid(Append(nil, v)) {
			t.Errorf("%s is not JSON", Append(nil, v))
		}
		if err != nil && !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%v has no kind", err)
		}
	})
}

func FuzzParseJSON(f *testing.F)    { fuzzParser(f, ParseJSON, jsonCases) }
func FuzzParseMsgpack(f *testing.F) { fuzzParser(f, ParseMsgpack, msgpackCases) }
func FuzzParseCBOR(f *testing.F)    { fuzzParser(f, ParseCBOR, cborCases) }
