package png

import (
	"encoding/binary"
	"fmt"
)

// A filter stores each byte as its difference from a guess, made from the same
// byte of the pixels to the left, above, and above to the left.
const (
	filterNone = iota
	filterSub
	filterUp
	filterAverage
	filterPaeth
)

// unfilter restores row in place. A pixel is step bytes long.
func unfilter(filter byte, row, above []byte, step int) error {
	switch filter {
	case filterNone:
	case filterSub:
		addLeft(row, step)
	case filterUp:
		addAbove(row, above)
	case filterAverage:
		addAverage(row, above, step)
	case filterPaeth:
		addPaeth(row, above, step)
	default:
		return fmt.Errorf("a row has the unknown filter %d", filter)
	}
	return nil
}

// The loops take one byte of the pixel at a time along the whole row, which
// keeps the left neighbour in a register (BenchmarkDepth).

func addLeft(row []byte, step int) {
	for lane := range step {
		var left byte
		for i := lane; uint(i) < uint(len(row)); i += step {
			left += row[i]
			row[i] = left
		}
	}
}

func addAbove(row, above []byte) {
	const high = 0x8080808080808080
	for ; len(row) >= 8 && len(above) >= 8; row, above = row[8:], above[8:] {
		a, b := binary.LittleEndian.Uint64(row), binary.LittleEndian.Uint64(above)
		binary.LittleEndian.PutUint64(row, (a&^high+b&^high)^(a^b)&high)
	}
	for i := range row {
		row[i] += above[i]
	}
}

func addAverage(row, above []byte, step int) {
	above = above[:len(row)]
	for lane := range step {
		var left byte
		for i := lane; uint(i) < uint(len(row)); i += step {
			left = row[i] + byte((uint(left)+uint(above[i]))/2)
			row[i] = left
		}
	}
}

// addPaeth takes two bytes of the pixel at a time where it can: each guess waits
// for the one before it, and two such chains overlap in the processor.
func addPaeth(row, above []byte, step int) {
	above = above[:len(row)]
	for lane := 0; lane+1 < step; lane += 2 {
		var left0, corner0, left1, corner1 int
		for i := lane + 1; uint(i) < uint(len(row)); i += step {
			up0, up1 := int(above[i-1]), int(above[i])
			left0 = int(row[i-1] + byte(paeth(left0, up0, corner0)))
			left1 = int(row[i] + byte(paeth(left1, up1, corner1)))
			row[i-1], row[i] = byte(left0), byte(left1)
			corner0, corner1 = up0, up1
		}
	}
	if step%2 == 1 {
		var left, corner int
		for i := step - 1; uint(i) < uint(len(row)); i += step {
			up := int(above[i])
			left = int(row[i] + byte(paeth(left, up, corner)))
			row[i], corner = byte(left), up
		}
	}
}

// paeth returns the neighbour nearest to left+up-corner. Comparing with one
// threshold gives the specification's choice, ties included, with no branch.
func paeth(left, up, corner int) int {
	threshold := 3*corner - up - left
	low, high := min(left, up), max(left, up)
	guess := corner
	if high <= threshold {
		guess = low
	}
	if threshold <= low {
		guess = high
	}
	return guess
}
