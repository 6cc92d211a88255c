package inflate

import (
	"hash/adler32"
	"math/rand/v2"
	"testing"
)

func TestUpdateAdlerAgreesWithTheStandardLibrary(t *testing.T) {
	data := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, cut := range []int{0, 1, 33, 65521, 65535, len(data)} {
		if got, want := UpdateAdler(UpdateAdler(1, data[:cut]), data[cut:]), adler32.Checksum(data); got != want {
			t.Errorf("cut at %d: got %08x, want %08x", cut, got, want)
		}
	}
}
