package tiff

import "errors"

// TIFF's LZW packs codes of 9 to 12 bits, highest bit first, and widens them
// one code before it has to. Before TIFF 5 it packed them lowest bit first, and did not.
const (
	lzwClear, lzwEnd, lzwFirstFree = 256, 257, 258
	lzwMinWidth, lzwMaxWidth       = 9, 12
)

// decodeLZW stops when dst is full, and returns how much it filled. Each new
// code is the string before it and the byte that follows, so it is kept as a
// place in dst and written with one copy.
func decodeLZW(dst, stored []byte) (int, error) {
	old, late := len(stored) >= 2 && stored[0] == 0 && stored[1]&1 != 0, 0
	if old {
		late = 1
	}
	var table [1 << lzwMaxWidth]struct{ at, size int32 }
	var held, count uint
	filled, width, free := 0, uint(lzwMinWidth), lzwFirstFree
	for filled < len(dst) {
		for ; count < width; count += 8 {
			if len(stored) == 0 {
				return filled, nil
			}
			if old {
				held |= uint(stored[0]) << count
			} else {
				held = held<<8 | uint(stored[0])
			}
			stored = stored[1:]
		}
		count -= width
		code, size := int(held>>count&(1<<width-1)), 1
		if old {
			code, held = int(held&(1<<width-1)), held>>width
		}
		switch {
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
			if free++; free == 1<<width+late && width < lzwMaxWidth {
				width++
			}
		}
		filled += size
	}
	return filled, nil
}
