package codec

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestFletcher32AgreesWithItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOf(rapid.SampledFrom([]byte{0, 1, 0x80, 0xff})).Draw(t, "data")
		var sum, sums uint32
		add := func(a, b uint32) uint32 { return (a+b)&0xffff + (a+b)>>16 }
		for i, padded := 0, slices.Concat(data, []byte{0}); i < len(data); i += 2 {
			sum = add(sum, uint32(padded[i])<<8|uint32(padded[i+1]))
			sums = add(sums, sum)
		}
		if got := Fletcher32(data); got != sums<<16|sum {
			t.Fatalf("got %#x, want %#x", got, sums<<16|sum)
		}
	})
}

// The values are those that the hash's author publishes.
func TestLookup3(t *testing.T) {
	for text, want := range map[string]uint32{"": 0xdeadbeef, "Four score and seven years ago": 0x17770551} {
		if got := Lookup3([]byte(text)); got != want {
			t.Errorf("%q: got %#x, want %#x", text, got, want)
		}
	}
}
