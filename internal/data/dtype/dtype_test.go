package dtype

import (
	"errors"
	"math"
	"testing"

	"github.com/x448/float16"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// Each spelling gives what NumPy's dtype_to_descr and itemsize do.
var spellings = []struct {
	text, descr string
	size        int
}{
	{"float32", "<f4", 4},
	{"?", "|b1", 1},
	{"<u1", "|u1", 1},
	{">i1", "|i1", 1},
	{"=u2", "<u2", 2},
	{">c16", ">c16", 16},
	{"S10", "|S10", 10},
	{">U3", ">U3", 12},
	{"V7", "|V7", 7},
	{"datetime64[ms]", "<M8[ms]", 8},
	{">m8[10s]", ">m8[10s]", 8},
	{"M8", "<M8", 8},
	{`[("a", "u1"), ("", "|V7"), ("b", ">f8", (2,)), ("", "V1")]`, "[('a', '|u1'), ('', '|V7'), ('b', '>f8', (2,)), ('', '|V1')]", 25},
	{"[('p', [('x', '<i2', 3)], (2, 2))]", "[('p', [('x', '<i2', (3,))], (2, 2))]", 24},
}

func parse(t *testing.T, text string) Type {
	t.Helper()
	parsed, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestParseFollowsNumPy(t *testing.T) {
	for _, s := range spellings {
		if got := parse(t, s.text); got.String() != s.descr || got.Size != s.size {
			t.Errorf("%s is %s of %d bytes, want %s of %d", s.text, got, got.Size, s.descr, s.size)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{
		"", "O", "<f3", "i16", "f4[s]", "M8[weeks]", "S999999999", "float33", "[", "[1]", "[('a',)]", "[(1, 'u1')]",
		"[('a', 'u1', (-1,))]", "[('a', 'u1', (65536, 65536, 65536, 65536))]", "[('a', 'S200000000'), ('b', 'S200000000')]",
	} {
		if got, err := Parse(text); !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestShownIsLittleEndianAndWide(t *testing.T) {
	for stored, shown := range map[string]string{
		">u2": "<u2", "bfloat16": "<f4", "float8_e5m2": "<f4", "[('a', [('b', '>U1')])]": "[('a', [('b', '<U1')])]",
	} {
		original := parse(t, stored)
		if got := original.Shown(); got.String() != shown || original.String() != stored {
			t.Errorf("%s is shown as %s and becomes %s, want %s", stored, got, original, shown)
		}
	}
}

func TestValueIsNumPysItem(t *testing.T) {
	for _, c := range []struct{ text, item, want string }{
		{"?", "\x02", "true"},
		{">i2", "\xff\xfe", "-2"},
		{"<u8", "\xff\xff\xff\xff\xff\xff\xff\xff", "18446744073709551615"},
		{"<f2", "\x00\xbe", "-1.5"},
		{"bfloat16", "\x20\x40", "2.5"},
		{">c8", "\x3f\xc0\x00\x00\x7f\x80\x00\x00", `[1.5,"Infinity"]`},
		{"S4", "a\x00b\x00", `"a\u0000b"`},
		{">U2", "\x00\x00\x00\xb5\x00\x00\x00\x00", `"µ"`},
		{"[('a', 'u1'), ('', 'V1'), ('b', 'i1', (2, 1))]", "\x01\x09\xff\x03", "[1,[[-1],[3]]]"},
	} {
		if got := string(value.Append(nil, parse(t, c.text).Value([]byte(c.item)))); got != c.want {
			t.Errorf("%s %q is %s, want %s", c.text, c.item, got, c.want)
		}
	}
}

func TestEveryHalfWidens(t *testing.T) {
	for bits := range 1 << 16 {
		got, want := WidenHalf(uint16(bits)), float16.Frombits(uint16(bits)).Float32()
		if math.Float32bits(got) != math.Float32bits(want) && (!math.IsNaN(float64(got)) || !math.IsNaN(float64(want))) {
			t.Fatalf("%#x is %v, want %v", bits, got, want)
		}
	}
}

// The values are the extremes in the OCP 8-bit Floating Point Specification.
func TestEightBitFloatsWiden(t *testing.T) {
	for _, c := range []struct {
		narrow Narrow
		bits   uint16
		want   float64
	}{
		{Float8E4M3FN, 0x7e, 448},
		{Float8E4M3FN, 0x88, -0x1p-6},
		{Float8E4M3FN, 0x01, 0x1p-9},
		{Float8E4M3FN, 0x7f, math.NaN()},
		{Float8E5M2, 0x7b, 57344},
		{Float8E5M2, 0x01, 0x1p-16},
		{Float8E5M2, 0xfc, math.Inf(-1)},
	} {
		if got := float64(c.narrow.Widen(c.bits)); got != c.want && (!math.IsNaN(got) || !math.IsNaN(c.want)) {
			t.Errorf("%s %#x is %v, want %v", c.narrow, c.bits, got, c.want)
		}
	}
}

func FuzzParseReadsWhatStringWrites(f *testing.F) {
	for _, s := range spellings {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Parse(text)
		if err != nil {
			return
		}
		if again := parse(t, first.String()); !again.Equal(first) || again.Size != first.Size {
			t.Errorf("%s comes back as %s", first, again)
		}
	})
}
