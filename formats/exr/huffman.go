package exr

import (
	"encoding/binary"
	"errors"
	"slices"
)

// PIZ's Huffman data is:
//
//	offset  size  field
//	0       4     the first symbol
//	4       4     the last symbol, which means: repeat a word as often as the next 8 bits say
//	12      4     the length of the codes, in bits
//	20            6 bits for each symbol, its code's length; padded to a byte
//	              the codes
//
// Bits come highest first. Lengths from 59 stand for runs of unused symbols.
// Codes are canonical, with the longest numbered from 0.
const (
	huffmanHeaderSize = 20
	maxSymbol         = 1 << 16
	shortZeroRun      = 59
	longZeroRun       = 63
	// maxCodeLength is what one load can give. The format allows a bit more,
	// which only a chunk far past the limit on size could use.
	maxCodeLength = 57
	lookupBits    = 12
)

var errHuffman = errors.New("its Huffman codes are invalid")

type code struct {
	symbol uint32
	length uint8
}

type huffman struct {
	used []code
	// For each length: how many codes have it, the first of them, and where their symbols start.
	count, first, start [shortZeroRun]uint64
	symbols             []uint32
	// lookup holds symbol<<8 | length for the short codes, by their first bits.
	lookup [1 << lookupBits]uint32
}

// peek returns the bits of data from position at in its top 57 or more, with zeros past the end.
func peek(data []byte, at uint64) uint64 {
	if at/8+8 <= uint64(len(data)) {
		return binary.BigEndian.Uint64(data[at/8:]) << (at % 8)
	}
	var tail [8]byte
	copy(tail[:], data[min(at/8, uint64(len(data))):])
	return binary.BigEndian.Uint64(tail[:]) << (at % 8)
}

func (h *huffman) decode(words []uint16, data []byte) error {
	if len(data) < huffmanHeaderSize {
		return errHuffman
	}
	first, last, bitCount := le.Uint32(data), le.Uint32(data[4:]), uint64(le.Uint32(data[12:]))
	if first > last || last > maxSymbol {
		return errHuffman
	}
	data = data[huffmanHeaderSize:]
	tableSize := (h.readLengths(data, first, last) + 7) / 8
	if tableSize+(bitCount+7)/8 > uint64(len(data)) || !h.assignCodes() {
		return errHuffman
	}
	return h.readWords(words, data[tableSize:], bitCount, last)
}

// readLengths returns how many bits it read.
func (h *huffman) readLengths(data []byte, first, last uint32) (at uint64) {
	h.used = h.used[:0]
	for symbol := first; symbol <= last; at += 6 {
		switch length := uint32(peek(data, at) >> 58); {
		case length == longZeroRun:
			symbol += uint32(peek(data, at+6)>>56) + longZeroRun - shortZeroRun + 2
			at += 8
		case length >= shortZeroRun:
			symbol += length - shortZeroRun + 2
		case length > 0:
			h.used = append(h.used, code{symbol, uint8(length)})
			fallthrough
		default:
			symbol++
		}
	}
	return at
}

// assignCodes reports whether the lengths make a code.
func (h *huffman) assignCodes() bool {
	clear(h.count[:])
	clear(h.lookup[:])
	for _, c := range h.used {
		h.count[c.length]++
	}
	var next, start uint64
	for length := len(h.count) - 1; length > 0; length-- {
		h.first[length], h.start[length] = next, start
		if next+h.count[length] > 1<<length {
			return false
		}
		next, start = (next+h.count[length])/2, start+h.count[length]
	}
	h.symbols = slices.Grow(h.symbols[:0], len(h.used))[:len(h.used)]
	var placed [shortZeroRun]uint64
	for _, c := range h.used {
		rank := placed[c.length]
		placed[c.length]++
		h.symbols[h.start[c.length]+rank] = c.symbol
		if c.length <= lookupBits {
			spare := lookupBits - c.length
			slots := h.lookup[(h.first[c.length]+rank)<<spare:][:1<<spare]
			for i := range slots {
				slots[i] = c.symbol<<8 | uint32(c.length)
			}
		}
	}
	return true
}

// long returns what lookup would hold for a longer code, or 0 if there is none.
func (h *huffman) long(ahead uint64) uint32 {
	for length := lookupBits + 1; length <= maxCodeLength; length++ {
		if rank := ahead>>(64-length) - h.first[length]; rank < h.count[length] {
			return h.symbols[h.start[length]+rank]<<8 | uint32(length)
		}
	}
	return 0
}

func (h *huffman) readWords(words []uint16, data []byte, bitCount uint64, repeat uint32) error {
	var at uint64
	for filled := 0; filled < len(words); {
		ahead := peek(data, at)
		found := h.lookup[ahead>>(64-lookupBits)]
		if found == 0 {
			if found = h.long(ahead); found == 0 {
				return errHuffman
			}
		}
		at += uint64(found & 0xff)
		if found>>8 != repeat {
			words[filled] = uint16(found >> 8)
			filled++
			continue
		}
		end := filled + int(peek(data, at)>>56)
		if at += 8; filled == 0 || end > len(words) || at > bitCount {
			return errHuffman
		}
		for ; filled < end; filled++ {
			words[filled] = words[filled-1]
		}
	}
	if at != bitCount {
		return errLength
	}
	return nil
}
