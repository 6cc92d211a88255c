// Package lzw decodes the LZW of TIFF and GIF. compress/lzw is not used because
// it lacks TIFF's early widening and GIF's literals of over 8 bits.
package lzw

import (
	"errors"
	"fmt"
)

const maxWidth = 12

// TIFF decodes codes that are packed highest bit first, and widen one code before
// they have to. Before TIFF 5 they were as in GIF. It stops when dst is full, and
// returns how much it filled.
func TIFF(dst, stored []byte) (int, error) {
	return decode(dst, stored, 8, len(stored) >= 2 && stored[0] == 0 && stored[1]&1 != 0)
}

// GIF is like TIFF for codes that are packed lowest bit first.
func GIF(dst, stored []byte, literalBits uint) (int, error) {
	if literalBits < 1 || literalBits >= maxWidth {
		return 0, fmt.Errorf("LZW has no code size of %d", literalBits)
	}
	return decode(dst, stored, literalBits, true)
}

// Each new code is the string before it and the byte that follows, so decode
// keeps it as a place in dst and writes it with one copy.
func decode(dst, stored []byte, literalBits uint, lowFirst bool) (int, error) {
	reset, late := 1<<literalBits, 0
	if lowFirst {
		late = 1
	}
	var table [1 << maxWidth]struct{ at, size int32 }
	var held, count uint
	filled, width, free := 0, literalBits+1, reset+2
	for filled < len(dst) {
		for ; count < width; count += 8 {
			if len(stored) == 0 {
				return filled, nil
			}
			if lowFirst {
				held |= uint(stored[0]) << count
			} else {
				held = held<<8 | uint(stored[0])
			}
			stored = stored[1:]
		}
		count -= width
		code, size := int(held>>count&(1<<width-1)), 1
		if lowFirst {
			code, held = int(held&(1<<width-1)), held>>width
		}
		switch {
		case code < reset:
			dst[filled] = byte(code)
		case code == reset:
			width, free = literalBits+1, reset+2
			continue
		case code == reset+1:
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
			if free++; free == 1<<width+late && width < maxWidth {
				width++
			}
		}
		filled += size
	}
	return filled, nil
}
