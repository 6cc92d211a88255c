// Package codec undoes the compression and the filters of one block in memory.
//
// A decoder such as Zstd takes (dst, src) and fills dst exactly or fails: output
// of any other length is damage. Where the length is not known, its Append form
// takes a limit instead. dst and src never overlap, and neither is kept. Errors
// have a kind and name the codec; the caller adds the file and the place.
//
// Decoders are pooled, and everything here is safe for concurrent use.
package codec

import (
	"math/bits"
	"sync"

	"github.com/klauspost/compress/snappy"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// Snappy decodes one raw Snappy block.
func Snappy(dst, src []byte) error {
	n, err := snappy.DecodedLen(src)
	if err == nil && n == len(dst) {
		_, err = snappy.Decode(dst, src)
	}
	if err != nil {
		return corrupt("snappy", err)
	}
	return checkLength("snappy", n, len(dst))
}

func corrupt(codec string, cause error) error {
	return fault.Damagedf("%s data is damaged: %w", codec, cause)
}

func checkLength(codec string, got, want int) error {
	if got != want {
		return fault.Damagedf("%s data holds %d bytes where %d are expected", codec, got, want)
	}
	return nil
}

func tooLong(codec string, want int) error {
	return fault.Damagedf("%s data holds more than the %d bytes that are expected", codec, want)
}

func pastLimit(codec string, limit int) error {
	return fault.Unsupportedf("%s data holds more than the limit of %d bytes", codec, limit)
}

// A Scratch is pooled memory for the bytes between two steps of one decode.
type Scratch struct {
	// Bytes starts with any content, and is valid until Release.
	Bytes []byte
}

// scratches has a pool for each power of two up to 64 MiB.
var scratches [27]sync.Pool

func sizeClass(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

// NewScratch returns n bytes.
func NewScratch(n int) *Scratch {
	class := sizeClass(n)
	if class >= len(scratches) {
		return &Scratch{make([]byte, n)}
	}
	s, ok := scratches[class].Get().(*Scratch)
	if !ok {
		s = &Scratch{make([]byte, 1<<class)}
	}
	s.Bytes = s.Bytes[:n]
	return s
}

// Release gives the memory back.
func (s *Scratch) Release() {
	if class := sizeClass(cap(s.Bytes)); class < len(scratches) {
		scratches[class].Put(s)
	}
}

// Repeat fills dst with copies of item, which is not empty.
func Repeat(dst, item []byte) {
	for n := copy(dst, item); n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}
