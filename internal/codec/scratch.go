package codec

import (
	"math/bits"
	"sync"
)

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
