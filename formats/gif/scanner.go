package gif

import (
	"bufio"
	"io"
)

// A scanner reads in order. After an error it gives zeros.
type scanner struct {
	r    *bufio.Reader
	at   int64
	mark int64 // where the current part starts
	err  error
}

func (s *scanner) take(n int) []byte {
	b := make([]byte, n)
	if s.err == nil {
		n, s.err = io.ReadFull(s.r, b)
		s.at += int64(n)
	}
	return b
}

func (s *scanner) palette(flags byte, otherwise []byte) []byte {
	if flags&hasPalette == 0 {
		return otherwise
	}
	return s.take(3 * (2 << (flags & 7)))
}

func (s *scanner) skipBlocks() {
	for n := int(s.take(1)[0]); n > 0 && s.err == nil; n = int(s.take(1)[0]) {
		n, s.err = s.r.Discard(n)
		s.at += int64(n)
	}
}

// extension applies a graphic control to the next frame, and skips any other.
func (s *scanner) extension(next *frame) {
	head := s.take(2)
	if head[1] == 0 {
		return
	}
	if block := s.take(int(head[1])); head[0] == graphicControl && len(block) >= 4 {
		if block[0]&1 != 0 {
			next.transparent = int(block[3])
		}
		if disposal := block[0] >> 2 & 7; disposal != 0 {
			next.disposal = disposal
		}
	}
	s.skipBlocks()
}
