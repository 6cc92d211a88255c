package ndlz

import (
	"bytes"
	"testing"
)

// A block of 4 x 14 bytes: a literal cell, a match of all of it, a match of
// its last two rows as rows 0 and 2, and a cell that the edge crops.
const (
	block = "\x02\x04\x00\x00\x00\x0e\x00\x00\x00" +
		"\x00aaaabbbbccccdddd" + "\xc0\x10\x00" + "\x90\x0b\x00xxxxyyyy" + "\x0012345678"
	items = "aaaaaaaacccc12" + "bbbbbbbbxxxx34" + "ccccccccdddd56" + "ddddddddyyyy78"
)

func TestDistancesCountFromTheToken(t *testing.T) {
	got := make([]byte, len(items))
	if err := Decode(got, []byte(block), 4); err != nil || string(got) != items {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestACutBlockIsDamage(t *testing.T) {
	for n := range len(block) {
		if Decode(make([]byte, len(items)), []byte(block[:n]), 4) == nil {
			t.Errorf("cut at %d, it decodes", n)
		}
	}
}

// A decoder that succeeds has written all of its output, whatever was there.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(block), uint16(len(items)), uint8(4))
	f.Add([]byte("\x02\x08\x00\x00\x00\x08\x00\x00\x00\x40z"), uint16(64), uint8(8))
	f.Fuzz(func(t *testing.T, stored []byte, size uint16, side uint8) {
		zeros, ones := make([]byte, size), bytes.Repeat([]byte{1}, int(size))
		if Decode(zeros, stored, int(side)) == nil && (Decode(ones, stored, int(side)) != nil || !bytes.Equal(zeros, ones)) {
			t.Fatal("the output depends on what the buffer held")
		}
	})
}
