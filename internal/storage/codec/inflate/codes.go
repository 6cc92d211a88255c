package inflate

import (
	"math/bits"
	"slices"
	"sync"
)

// An entry is what the next bits of the stream mean:
//
//	bits 0-7    width of the code with its extra bits
//	bits 8-11   width of the code alone
//	bits 12-15  flags
//	bits 16-31  a literal, the least length or distance, or where a subtable starts
type entry uint32

const (
	codeWidthAt, valueAt = 8, 16

	isLiteral  = 1 << 12
	isSubtable = 1 << 13
	isEnd      = 1 << 14
	isInvalid  = 1 << 15
)

const (
	maxCodeBits  = 15
	maxMatchBits = 2*maxCodeBits + 5 + 13
	// So many bits index the first part of each table. A longer code goes on in a subtable.
	symbolBits, distanceBits, widthBits = 11, 8, 7

	maxSymbols, maxDistances = 286, 30
	endOfBlock               = 256
)

// A table has room for a subtable for every two codes.
type table [1<<symbolBits + maxSymbols/2<<(maxCodeBits-symbolBits)]entry

// codes are those of one block. A symbol is a literal, a length or the end.
type codes struct{ symbols, distances table }

func (t *table) find(next uint64, rootBits int) entry {
	e := t[next&(1<<rootBits-1)]
	if e&isSubtable != 0 {
		e = t[uint64(e>>valueAt)+next&(1<<maxCodeBits-1)>>rootBits]
	}
	return e
}

// build makes the table of the canonical code that has the given widths.
// meanings holds each code's entry, less its width. It fails unless the code is
// complete, empty or a lone code of one bit.
func (t *table) build(widths []uint8, meanings []entry, rootBits int) bool {
	var counts, next [maxCodeBits + 1]int
	for _, width := range widths {
		counts[width]++
	}
	end := 0
	for width := 1; width <= maxCodeBits; width++ {
		next[width] = 2 * end
		end = next[width] + counts[width]
	}
	root, free := t[:1<<rootBits], 1<<rootBits
	if used := len(widths) - counts[0]; end != 1<<maxCodeBits && (used > 1 || used != counts[1]) {
		return false
	}
	spread(root, 0, 1, isInvalid)
	for i, w := range widths {
		width := int(w)
		if width == 0 {
			continue
		}
		code, e := int(bits.Reverse16(uint16(next[width]))>>(16-width)), meanings[i]+entry(width<<codeWidthAt+width)
		if next[width]++; width <= rootBits {
			spread(root, code, 1<<width, e)
			continue
		}
		link, size := &root[code%len(root)], 1<<(maxCodeBits-rootBits)
		if *link&isSubtable == 0 {
			*link, free = entry(free<<valueAt|isSubtable), free+size
		}
		spread(t[*link>>valueAt:][:size], code>>rootBits, 1<<(width-rootBits), e)
	}
	return true
}

func spread(entries []entry, first, step int, e entry) {
	for i := first; i < len(entries); i += step {
		entries[i] = e
	}
}

// ranges returns the meanings of count codes for the numbers from least up. The
// first 2*group have no extra bits, and each later group has one more.
func ranges(count, least, group int) (meanings []entry) {
	for i := range count {
		extra := max(i/group-1, 0)
		meanings = append(meanings, entry(least<<valueAt|extra))
		least += 1 << extra
	}
	return meanings
}

func literals(count int) (meanings []entry) {
	for i := range count {
		meanings = append(meanings, entry(i<<valueAt|isLiteral))
	}
	return meanings
}

var (
	symbolMeanings   = slices.Concat(literals(256), []entry{isEnd}, ranges(28, 3, 4), []entry{258 << valueAt, isInvalid, isInvalid})
	distanceMeanings = append(ranges(maxDistances, 1, 2), isInvalid, isInvalid)
)

var fixedCodes = sync.OnceValue(func() *codes {
	run := func(width uint8, n int) []uint8 { return slices.Repeat([]uint8{width}, n) }
	c := new(codes)
	c.symbols.build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), symbolMeanings, symbolBits)
	c.distances.build(run(5, 32), distanceMeanings, distanceBits)
	return c
})

// widthOrder is the order in which a header describes the code of its widths.
var widthOrder = [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// readCodes reads the header of a dynamic block.
func (d *decoder) readCodes(c *codes) error {
	symbols, distances := d.take(5)+257, d.take(5)+1
	var widths [maxSymbols + maxDistances]uint8
	for _, i := range widthOrder[:d.take(4)+4] {
		widths[i] = uint8(d.take(3))
	}
	ok := symbols <= maxSymbols && distances <= maxDistances &&
		c.distances.build(widths[:len(widthOrder)], symbolMeanings, widthBits) &&
		d.readWidths(widths[:symbols+distances], &c.distances) && widths[endOfBlock] != 0 &&
		c.symbols.build(widths[:symbols], symbolMeanings, symbolBits) &&
		c.distances.build(widths[symbols:][:distances], distanceMeanings, distanceBits)
	if !ok {
		return errBlock
	}
	return nil
}

// In the code of widths, 16 repeats the last width, and 17 and 18 are runs of zeros.
func (d *decoder) readWidths(widths []uint8, code *table) bool {
	for i := 0; i < len(widths); {
		d.refill()
		e := code.find(d.bits, widthBits)
		width, run := uint8(d.use(e)), 1
		switch {
		case e&isInvalid != 0 || width == 16 && i == 0:
			return false
		case width == 16:
			width, run = widths[i-1], 3+d.take(2)
		case width == 17:
			width, run = 0, 3+d.take(3)
		case width == 18:
			width, run = 0, 11+d.take(7)
		}
		if run > len(widths)-i {
			return false
		}
		for ; run > 0; run-- {
			widths[i] = width
			i++
		}
	}
	return true
}
