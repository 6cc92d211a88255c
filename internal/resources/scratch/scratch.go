// Package scratch pools memory by size, so that a small job never holds a long buffer.
package scratch

import (
	"math/bits"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A Buffer is memory for one step of a read or a decode.
type Buffer struct {
	// Bytes starts with any content, and is valid until Release.
	Bytes []byte
}

// pools has a pool for each power of two up to 64 MiB.
var pools [27]sync.Pool

func sizeClass(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

// New returns n bytes.
func New(n int) *Buffer {
	class := sizeClass(n)
	if class >= len(pools) {
		return &Buffer{make([]byte, n)}
	}
	s, ok := pools[class].Get().(*Buffer)
	if !ok {
		s = &Buffer{make([]byte, 1<<class)}
	}
	s.Bytes = s.Bytes[:n]
	return s
}

// Release gives the memory back.
func (s *Buffer) Release() {
	if class := sizeClass(cap(s.Bytes)); class < len(pools) {
		pools[class].Put(s)
		return
	}
	// The collector would keep the pages until the next such buffer has its own.
	_ = unix.Madvise(s.Bytes[:len(s.Bytes)&^(os.Getpagesize()-1)], unix.MADV_DONTNEED)
}
