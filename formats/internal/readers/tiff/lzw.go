package tiff

import (
	"errors"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// TIFF's LZW packs codes of 9 to 12 bits, highest bit first, and widens them
// one code before it has to.
const (
	lzwClear, lzwEnd, lzwFirstFree = 256, 257, 258
	lzwMinWidth, lzwMaxWidth       = 9, 12
)

// decodeLZW stops when dst is full, and returns how much it filled. Each new
// code is the string before it and the byte that follows, so it is kept as a
// place in dst and written with one copy.
func decodeLZW(dst, stored []byte) (int, error) {
	if len(stored) >= 2 && stored[0] == 0 && stored[1]&1 != 0 {
		return 0, fault.Unsupportedf("the LZW of TIFF 5 is not read; save it again")
	}
	var table [1 << lzwMaxWidth]struct{ at, size int32 }
	var held, count uint
	filled, width, free := 0, uint(lzwMinWidth), lzwFirstFree
	for filled < len(dst) {
		for ; count < width; count += 8 {
			if len(stored) == 0 {
				return filled, nil
			}
			held, stored = held<<8|uint(stored[0]), stored[1:]
		}
		count -= width
		size := 1
		switch code := int(held >> count & (1<<width - 1)); {
		case code < lzwClear:
			dst[filled] = byte(code)
		case code == lzwClear:
			width, free = lzwMinWidth, lzwFirstFree
			continue
		case code == lzwEnd:
			return filled, nil
		case code >= free:
			return filled, errors.New("a code is used before it is defined")
		default:
			at := int(table[code].at)
			size = min(int(table[code].size), len(dst)-filled)
			copy(dst[filled:filled+size-1], dst[at:])
			dst[filled+size-1] = dst[at+size-1] // This may be the first byte just copied.
		}
		if free < len(table) {
			table[free].at, table[free].size = int32(filled), int32(size+1)
			if free++; free == 1<<width && width < lzwMaxWidth {
				width++
			}
		}
		filled += size
	}
	return filled, nil
}
