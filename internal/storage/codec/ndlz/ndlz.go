// Package ndlz decodes Blosc2's NDLZ codec, which finds repeats among the
// square cells of a two-dimensional block of bytes. No Go module has it.
package ndlz

import (
	"encoding/binary"
	"math/bits"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A block is the byte 2, its height and its width (4 bytes each, little-endian),
// and its cells in C order. A cell starts with a token:
//
//	0x00   its bytes follow, cropped to the block
//	0x40   one byte follows, which fills it
//	0xc0   a distance follows, to its bytes
//	other  a distance follows for each set of matched rows, then the other rows
//
// A distance has 2 bytes, and leads from the token back into the encoded bytes.
const (
	headerSize = 9

	literalCell = 0x00
	filledCell  = 0x40
	matchedCell = 0xc0
)

var errDamaged = fault.Damagedf("ndlz data is damaged")

// Decode fills dst from cells of side x side bytes.
func Decode(dst, src []byte, side int) error {
	if side != 4 && side != 8 {
		return fault.Unsupportedf("ndlz cells are 4 or 8 bytes wide, not %d", side)
	}
	if len(src) < headerSize || src[0] != 2 || len(dst) == 0 {
		return errDamaged
	}
	height, width := int(binary.LittleEndian.Uint32(src[1:])), int(binary.LittleEndian.Uint32(src[5:]))
	if height*width != len(dst) {
		return errDamaged
	}
	d := decoder{src: src, at: headerSize, side: side}
	for y := 0; y < height; y += side {
		for x := 0; x < width; x += side {
			rows, columns := min(side, height-y), min(side, width-x)
			cell := d.cell(rows * columns)
			if d.failed {
				return errDamaged
			}
			for row := range rows {
				copy(dst[(y+row)*width+x:], cell[row*columns:][:columns])
			}
		}
	}
	return nil
}

type decoder struct {
	src      []byte
	at, side int
	built    [64]byte
	failed   bool
}

// bytesAt returns n encoded bytes, or marks the failure and returns any.
func (d *decoder) bytesAt(at, n int) []byte {
	if at < 0 || n > len(d.src)-at {
		d.failed = true
		return d.built[:n]
	}
	return d.src[at : at+n]
}

func (d *decoder) take(n int) []byte {
	d.at += n
	return d.bytesAt(d.at-n, n)
}

func (d *decoder) match(tokenAt, n int) []byte {
	return d.bytesAt(tokenAt-int(binary.LittleEndian.Uint16(d.take(2))), n)
}

func (d *decoder) cell(size int) []byte {
	tokenAt := d.at
	token := d.take(1)[0]
	switch token {
	case literalCell:
		return d.take(size)
	case matchedCell:
		return d.match(tokenAt, size)
	case filledCell:
		b := d.take(1)[0]
		for i := range size {
			d.built[i] = b
		}
		return d.built[:]
	}
	first, second := matchedRows(token, d.side)
	if first == 0 {
		d.failed = true
	}
	for _, rows := range [...]uint8{first, second} {
		if rows != 0 {
			d.spread(rows, d.match(tokenAt, bits.OnesCount8(rows)*d.side))
		}
	}
	rest := uint8(1<<d.side-1) &^ (first | second)
	d.spread(rest, d.take(bits.OnesCount8(rest)*d.side))
	return d.built[:]
}

// spread deals data out to the rows whose bits are set.
func (d *decoder) spread(rows uint8, data []byte) {
	for ; rows != 0; rows &= rows - 1 {
		copy(d.built[bits.TrailingZeros8(rows)*d.side:], data[:d.side])
		data = data[d.side:]
	}
}

// smallRows gives the matched rows of a 4 x 4 cell by the token's top 5 bits.
var smallRows = [32][2]uint8{
	5: {0b0011, 0b1100}, 6: {0b0101, 0b1010}, 7: {0b1001, 0b0110},
	16: {0b1100}, 17: {0b0011}, 18: {0b0101}, 19: {0b1001}, 22: {0b0110}, 23: {0b1010},
	28: {0b1110}, 29: {0b0111}, 30: {0b1011}, 31: {0b1101},
}

// matchedRows returns a bit for each row of the token's one or two matches.
// A token that is not defined has none.
func matchedRows(token byte, side int) (first, second uint8) {
	const pair, triple = 17, 21
	switch kind, row := token>>3, token&7; {
	case side == 4:
		return smallRows[kind][0], smallRows[kind][1]
	case kind == pair && row <= 6:
		return 0b11 << row, 0
	case kind == triple && row <= 5:
		return 0b111 << row, 0
	}
	return 0, 0
}
