package jpeg

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"math"
	"slices"
	"sync"
)

const quality = 95

// tables are the usual ones of ITU T.81, annex K. They are read from the header that
// the standard library writes, whose own encoder is too slow to keep up with a video.
type tables struct {
	// header is all that precedes the coded data. The height and the width lie at sizeAt.
	header []byte
	sizeAt int
	// These are for luminance, and then for chrominance. scales divides by the quantization table.
	scales [2][64]float32
	dc, ac [2]huffman
}

// A huffman has each symbol's code, above 8 bits that give its length.
type huffman [256]uint32

var (
	grayTables   = sync.OnceValue(func() *tables { return tablesOf(image.NewGray(image.Rect(0, 0, 1, 1))) })
	colourTables = sync.OnceValue(func() *tables { return tablesOf(image.NewRGBA(image.Rect(0, 0, 1, 1))) })
)

// jfif says that three components are Y, Cb and Cr, and that pixels are square.
const jfif = "\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"

// tablesOf walks the segments: 0xff, a marker, and a length (2) that counts itself.
func tablesOf(sample image.Image) *tables {
	const frame, huffmanTables, scan, quantizationTables = 0xc0, 0xc4, 0xda, 0xdb
	var out bytes.Buffer
	_ = jpeg.Encode(&out, sample, &jpeg.Options{Quality: quality}) // Writing to memory cannot fail.
	file, t := slices.Insert(out.Bytes(), 2, []byte(jfif)...), new(tables)
	for at := 2; t.header == nil; {
		end := at + 2 + int(binary.BigEndian.Uint16(file[at+2:]))
		switch body := file[at+4 : end]; file[at+1] {
		case frame:
			t.sizeAt = at + 5
		case scan:
			t.header = file[:end]
		case quantizationTables:
			for table := range slices.Chunk(body, 1+64) {
				for i, step := range table[1:] {
					t.scales[table[0]][zigzag[i]] = 1 / float32(step)
				}
			}
		case huffmanTables:
			for len(body) > 0 {
				classes := [...]*[2]huffman{&t.dc, &t.ac}
				body = classes[body[0]>>4][body[0]&1].assign(body[1:17], body[17:])
			}
		}
		at = end
	}
	return t
}

// assign gives counts[i] symbols a code of i+1 bits (annex C), and returns the bytes after them.
func (h *huffman) assign(counts, symbols []byte) []byte {
	code := uint32(0)
	for i, count := range counts {
		for _, symbol := range symbols[:count] {
			h[symbol] = code<<8 | uint32(i+1)
			code++
		}
		code, symbols = code<<1, symbols[count:]
	}
	return symbols
}

// zigzag has the place in a block of each coefficient, in the order of coding.
var zigzag = func() (order [64]uint8) {
	next := 0
	for diagonal := range 15 {
		for i := range diagonal + 1 {
			row, column := i, diagonal-i
			if diagonal%2 == 0 {
				row, column = column, row
			}
			if row < 8 && column < 8 {
				order[next] = uint8(8*row + column)
				next++
			}
		}
	}
	return order
}()

// toZigzag moves the bits of each byte of a mask of coefficients to the order of coding.
var toZigzag = sync.OnceValue(func() *[8][256]uint64 {
	masks := new([8][256]uint64)
	for i, place := range zigzag {
		for row := range 256 {
			masks[place/8][row] |= uint64(row>>(place%8)&1) << i
		}
	}
	return masks
})

// cosines has the matrix of the DCT, and then its transpose.
var cosines = func() (c [2][64]float32) {
	for i := range 64 {
		u, x := i/8, i%8
		weight := math.Cos(float64((2*x+1)*u)*math.Pi/16) / 2
		if u == 0 {
			weight /= math.Sqrt2
		}
		c[0][i], c[1][8*x+u] = float32(weight), float32(weight)
	}
	return c
}()
