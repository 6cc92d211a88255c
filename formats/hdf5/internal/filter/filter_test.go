package filter

import (
	"errors"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const sixBytes = "\x00\x00\x00\x00\x00\x00\x00\x06"

// The chunks are written by hand from each filter's description.
var chunks = []struct {
	name         string
	filter       Filter
	stored, want string
	kind         error
}{
	{"fletcher32", Filter{ID: 3}, "\x01\x02\x03\x02\x04\x04\x05", "\x01\x02\x03", nil},
	{"fletcher32 of an old library", Filter{ID: 3}, "\x01\x02\x03\x04\x02\x05\x04", "\x01\x02\x03", nil},
	{"fletcher32 mismatch", Filter{ID: 3}, "\x01\x02\x04\x02\x04\x04\x05", "...", fault.ErrDamaged},
	{"shuffle leaves a remainder", Filter{ID: 2, Params: []int64{2}}, "acbde", "abcde", nil},
	{"lzf copy that overlaps", Filter{ID: 32000}, "\x01ab\x60\x01", "abababa", nil},
	{"lzf long copy", Filter{ID: 32000}, "\x00a\xe0\x01\x00", "aaaaaaaaaaa", nil},
	{"lzf copy from before the start", Filter{ID: 32000}, "\x00a\x20\x05", "....", fault.ErrDamaged},
	{"lzf too short", Filter{ID: 32000}, "\x00a", "..", fault.ErrDamaged},
	{"lz4 stored blocks", Filter{ID: 32004}, sixBytes + "\x00\x00\x00\x04\x00\x00\x00\x04abcd\x00\x00\x00\x02ef", "abcdef", nil},
	{"lz4 blocks of no size", Filter{ID: 32004}, sixBytes + "\x00\x00\x00\x00\x00\x00\x00\x00", "......", fault.ErrDamaged},
	{"lz4 claims another size", Filter{ID: 32004}, "\x7f" + sixBytes + "abcd", "......", fault.ErrDamaged},
	{"bitshuffle leaves a remainder", Filter{ID: 32008, Params: []int64{0, 0, 1}}, "\xff\x01\x00\x00\x00\x00\x00\x00z", "\x03\x01\x01\x01\x01\x01\x01\x01z", nil},
	{"bitshuffle of under 8 items", Filter{ID: 32008, Params: []int64{0, 0, 1, 0, 2}}, sixBytes + "\x00\x00\x20\x00abcdef", "abcdef", nil},
	{"nbit", Filter{ID: 5, Params: []int64{8, 0, 2, 1, 2, 1, 4, 2}}, "\xf1", "\x00\x3c\x00\x04", nil},
	{"nbit cut short", Filter{ID: 5, Params: []int64{8, 0, 2, 1, 2, 1, 5, 2}}, "\xf1", "....", fault.ErrDamaged},
	{"scaleoffset", Filter{ID: 6, Params: []int64{2, 0, 2, 0, 1, 0, 0, 1, '-'}}, "\x04\x00\x00\x00\x08a" + string(make([]byte, 15)) + "\x2f", "c-", nil},
	{"szip zero blocks after a reference", Filter{ID: 4, Params: []int64{32, 2, 8, 4}}, "\x04\x00\x00\x00\x06\x14", "aaaa", nil},
	{"szip cut short", Filter{ID: 4, Params: []int64{32, 2, 8, 4}}, "\x04\x00\x00\x00\x06", "....", fault.ErrDamaged},
	{"unknown", Filter{ID: 32017}, "a", ".", fault.ErrUnsupported},
}

func TestDecode(t *testing.T) {
	for _, c := range chunks {
		got := make([]byte, len(c.want))
		if err := (Pipeline{c.filter}).Decode(got, []byte(c.stored)); !errors.Is(err, c.kind) || err == nil && string(got) != c.want {
			t.Errorf("%s: got %q, %v; want %q, %v", c.name, got, err, c.want, c.kind)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range chunks {
		var params []byte
		for _, n := range c.filter.Params {
			params = append(params, byte(n))
		}
		f.Add(uint16(c.filter.ID), params, []byte(c.stored), uint16(len(c.want)), false)
	}
	f.Fuzz(func(t *testing.T, id uint16, params, stored []byte, size uint16, twice bool) {
		p := Pipeline{{ID: int(id)}}
		for _, n := range params {
			p[0].Params = append(p[0].Params, int64(uint32(int8(n))))
		}
		if twice {
			p = append(p, p[0])
		}
		if err := p.Decode(make([]byte, size), stored); err != nil && !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%v has no kind", err)
		}
	})
}

// hdf5plugin wrote the stream and the first header for the float32s 1.5 and 2.
func TestZFPKeepsItsWritersByteOrder(t *testing.T) {
	for want, header := range map[string][]int64{
		"\x00\x00\xc0\x3f\x00\x00\x00\x40": {0x0570667a, 0x00000012, 0x88000000},
		"\x3f\xc0\x00\x00\x40\x00\x00\x00": {0x7a667005, 0x12000000, 0x00000088},
	} {
		got := make([]byte, 8)
		err := Pipeline{{ID: 32013, Params: append([]int64{0}, header...)}}.Decode(got, []byte("\x05\x12\xcb\x1e"))
		if string(got) != want || err != nil {
			t.Errorf("got %x, %v; want %x", got, err, want)
		}
	}
}
