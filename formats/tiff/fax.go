package tiff

import (
	"errors"
	"io"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// Fax coding (ITU-T T.4 and T.6) gives a row as runs of white and black in turn,
// or as the places where its colour changes, against those of the row above.
// x/image/ccitt is not used because it lacks two-dimensional group 3, fill bits and plain runs.
//
// These are the codes of runs of 0 to 63 pixels, and then of 64, 128 and so on,
// after which the run goes on. Both colours share those from 1792.
const (
	whiteCodes = `
		00110101 000111 0111 1000 1011 1100 1110 1111 10011 10100 00111 01000 001000 000011 110100 110101 101010 101011 0100111
		0001100 0001000 0010111 0000011 0000100 0101000 0101011 0010011 0100100 0011000 00000010 00000011 00011010 00011011
		00010010 00010011 00010100 00010101 00010110 00010111 00101000 00101001 00101010 00101011 00101100 00101101 00000100
		00000101 00001010 00001011 01010010 01010011 01010100 01010101 00100100 00100101 01011000 01011001 01011010 01011011
		01001010 01001011 00110010 00110011 00110100 11011 10010 010111 0110111 00110110 00110111 01100100 01100101 01101000
		01100111 011001100 011001101 011010010 011010011 011010100 011010101 011010110 011010111 011011000 011011001 011011010
		011011011 010011000 010011001 010011010 011000 010011011`
	blackCodes = `
		0000110111 010 11 10 011 0011 0010 00011 000101 000100 0000100 0000101 0000111 00000100 00000111 000011000 0000010111
		0000011000 0000001000 00001100111 00001101000 00001101100 00000110111 00000101000 00000010111 00000011000 000011001010
		000011001011 000011001100 000011001101 000001101000 000001101001 000001101010 000001101011 000011010010 000011010011
		000011010100 000011010101 000011010110 000011010111 000001101100 000001101101 000011011010 000011011011 000001010100
		000001010101 000001010110 000001010111 000001100100 000001100101 000001010010 000001010011 000000100100 000000110111
		000000111000 000000100111 000000101000 000001011000 000001011001 000000101011 000000101100 000001011010 000001100110
		000001100111 0000001111 000011001000 000011001001 000001011011 000000110011 000000110100 000000110101 0000001101100
		0000001101101 0000001001010 0000001001011 0000001001100 0000001001101 0000001110010 0000001110011 0000001110100
		0000001110101 0000001110110 0000001110111 0000001010010 0000001010011 0000001010100 0000001010101 0000001011010
		0000001011011 0000001100100 0000001100101`
	sharedCodes = `
		00000001000 00000001100 00000001101 000000010010 000000010011 000000010100 000000010101 000000010110 000000010111
		000000011100 000000011101 000000011110 000000011111`

	longestCode = 13
	// A row of group 3 starts with at least this many zeros, and a one.
	lineEndZeros = 11
	// twoDimensional is the option of group 3 by which a bit then says how the row is coded.
	twoDimensional = 1
)

var errFaxCode = errors.New("its codes are garbled")

type runCode struct{ bits, pixels uint16 }

// runTables gives, for white and black, the code that the next bits start with.
var runTables = sync.OnceValue(func() (tables *[2][1 << longestCode]runCode) {
	tables = new([2][1 << longestCode]runCode)
	for colour, codes := range []string{whiteCodes, blackCodes} {
		for i, code := range strings.Fields(codes + sharedCodes) {
			prefix, _ := strconv.ParseUint(code, 2, 16) // They are constant.
			spare := longestCode - len(code)
			for low := range uint64(1) << spare {
				tables[colour][prefix<<spare|low] = runCode{uint16(len(code)), uint16(max(i, 64*(i-63)))}
			}
		}
	}
	return tables
})

type faxReader struct {
	data  []byte
	at    int // in bits
	width int
	runs  *[2][1 << longestCode]runCode
	// row and above are the pixels at which the colour changes, first to black.
	row, above []int
}

// decodeFax writes 1 for black, whatever the page says that 1 means, as tifffile does.
func decodeFax(p *page, dst, stored []byte, need int) (int, error) {
	r := &faxReader{data: stored, width: p.tileWidth * p.segment().Channels, runs: runTables()}
	clear(dst[:need])
	for filled := 0; filled < need; filled += p.packedRow() {
		r.row, r.above = r.above[:0], r.row
		r.above = append(r.above, r.width, r.width, r.width)
		err := r.readRow(p)
		if r.at > 8*len(stored) || errors.Is(err, errFaxCode) && r.at+longestCode > 8*len(stored) {
			return filled, io.ErrUnexpectedEOF
		} else if err != nil {
			return filled, err
		}
		for i := 1; i < len(r.row); i += 2 {
			for x := r.row[i-1]; x < r.row[i]; x++ {
				dst[filled+x/8] |= 0x80 >> (x % 8)
			}
		}
	}
	return need, nil
}

// peek returns the next 16 bits, which are zeros past the end.
func (r *faxReader) peek() uint16 {
	var word uint32
	for i := r.at / 8; i < r.at/8+3; i++ {
		if word <<= 8; i < len(r.data) {
			word |= uint32(r.data[i])
		}
	}
	return uint16(word >> (8 - r.at%8))
}

func (r *faxReader) bit() bool {
	one := r.peek()>>15 == 1
	r.at++
	return one
}

func (r *faxReader) readRow(p *page) (err error) {
	byRuns := p.compression != group4
	switch {
	case p.compression == faxRuns:
		r.at = (r.at + 7) &^ 7
	case p.compression == group3 && bits.LeadingZeros16(r.peek()) >= lineEndZeros: // Some writers leave it out.
		for !r.bit() && r.at <= 8*len(r.data) {
		}
		byRuns = p.faxOptions&twoDimensional == 0 || r.bit()
	}
	for x := -1; x < r.width && err == nil; {
		if byRuns {
			x, err = r.readRun(x)
		} else {
			x, err = r.readMode(x)
		}
	}
	if len(r.row)%2 == 1 {
		r.row = append(r.row, r.width)
	}
	return err
}

// change notes that the colour changes at x, which is at or after from. A run of no pixels undoes the last change.
func (r *faxReader) change(from, x int) (int, error) {
	switch n := len(r.row); {
	case x < max(from, 0) || x > r.width:
		return 0, errFaxCode
	case n > 0 && r.row[n-1] == x:
		r.row = r.row[:n-1]
	default:
		r.row = append(r.row, x)
	}
	return x, nil
}

func (r *faxReader) readRun(from int) (int, error) {
	for x := max(from, 0); ; {
		code := r.runs[len(r.row)%2][r.peek()>>(16-longestCode)]
		if code.bits == 0 {
			return 0, errFaxCode
		}
		if r.at, x = r.at+int(code.bits), x+int(code.pixels); code.pixels < 64 {
			return r.change(from, x)
		}
	}
}

// readMode reads one step from x, which is -1 before the row. The count of zeros that its code starts with names it.
func (r *faxReader) readMode(x int) (int, error) {
	const horizontal, pass, extension = 2, 3, 6
	// next is the first change in the row above, after x, to the colour that this row would change to.
	next, _ := slices.BinarySearch(r.above, x+1)
	next += (next + len(r.row)) % 2
	zeros := bits.LeadingZeros16(r.peek())
	if zeros > extension {
		return 0, errFaxCode
	}
	r.at += zeros + 1
	switch zeros {
	case 0:
		return r.change(x, r.above[next])
	case horizontal:
		x, err := r.readRun(x)
		if err != nil {
			return 0, err
		}
		return r.readRun(x)
	case pass:
		return r.above[next+1], nil
	case extension:
		return 0, fault.Unsupportedf("the uncompressed mode of fax coding is not read; save it with deflate")
	}
	distance := max(zeros-2, 1)
	if !r.bit() {
		distance = -distance
	}
	return r.change(x, r.above[next]+distance)
}
