package parquet

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestUnpackReadsEveryWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.Uint64Range(0, 64).Draw(t, "width")
		want := rapid.SliceOf(rapid.Uint64Max(1<<width-1)).Draw(t, "values")
		packed := make([]byte, (len(want)*int(width)+7)/8)
		for bit := range len(want) * int(width) {
			packed[bit/8] |= byte(want[bit/int(width)]>>(bit%int(width))&1) << (bit % 8)
		}
		if got := unpack[uint64](nil, &reader{data: packed}, width, len(want)); !slices.Equal(got, want) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestHadoopLZ4TakesBothFramings(t *testing.T) {
	const block = "\x30abc"
	for src, want := range map[string]string{
		block: "abc",
		"\x00\x00\x00\x03\x00\x00\x00\x04" + block + "\x00\x00\x00\x03\x00\x00\x00\x04" + block: "abcabc",
	} {
		got := make([]byte, len(want))
		if err := decodeHadoopLZ4(got, []byte(src)); err != nil || !bytes.Equal(got, []byte(want)) {
			t.Errorf("%q: got %q, %v", src, got, err)
		}
	}
}

func FuzzValues(f *testing.F) {
	const lengths = "\x80\x01\x04\x02\x02\x00\x00\x00\x00\x00"
	f.Add(uint8(deltaByteArray), uint8(byteArrayType), uint16(2), []byte("\x80\x01\x04\x02\x00\x02\x00\x00\x00\x00"+lengths+"ab"))
	f.Add(uint8(deltaBinaryPacked), uint8(int32Type), uint16(2), []byte(lengths))
	f.Add(uint8(runLengthDictionary), uint8(int64Type), uint16(9), []byte("\x03\x03\x88\xc6\xfa\x02\x01"))
	f.Add(uint8(plain), uint8(byteArrayType), uint16(1), []byte("\x01\x00\x00\x00a"))
	f.Fuzz(func(t *testing.T, encoding, physical uint8, count uint16, data []byte) {
		l, err := newLeaf(element{physical: int64(physical % 8), length: 3}, position{})
		if err != nil {
			t.Fatal(err)
		}
		v, err := decodeValues(l, int64(encoding%10), data, int(count))
		if err != nil {
			return
		}
		for _, s := range v.spans {
			_ = v.data[s.start:][:s.size]
		}
		if n := int(count); len(v.indexes) != n && len(v.spans) != n && (l.width == 0 || len(v.data) != n*l.width) {
			t.Fatalf("got %+v for %d values", v, count)
		}
	})
}
