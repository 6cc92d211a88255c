package jpeg

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

// An encoder writes baseline JPEG (ITU T.81), one row of coding units at a time. A unit is
// one block of gray, or four of luminance and one of each colour at half the resolution.
type encoder struct {
	*tables
	masks *[8][256]uint64
	// planes has the row's samples, less 128.
	planes []int32
	lastDC [3]int32
	// coded holds the row's whole bytes up to end, and pending the count bits after them.
	coded      []byte
	end, count uint
	pending    uint64
	file       []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// maxBlockSize is more than 64 coefficients of 27 bits, and the 8 bytes that put writes.
const maxBlockSize = 256

// encode takes pixels of 1 or 3 channels.
func encode(ctx context.Context, pixels []byte, width, height, channels int) ([]byte, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	t, unit, codeRow := grayTables(), 8, (*encoder).grayRow
	if channels == 3 {
		t, unit, codeRow = colourTables(), 16, (*encoder).colourRow
	}
	stride := (width + unit - 1) / unit * unit
	*e = encoder{tables: t, masks: toZigzag(), planes: resized(e.planes, 24*stride), coded: resized(e.coded, stride/unit*6*maxBlockSize), file: append(e.file[:0], t.header...)}
	binary.BigEndian.PutUint32(e.file[t.sizeAt:], uint32(height)<<16|uint32(width))
	for top := 0; top < height; top += unit {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// The last line and column are repeated to fill a unit.
		codeRow(e, stride, func(y int) []byte { return pixels[min(top+y, height-1)*width*channels:][:width*channels] })
		e.flush()
	}
	if e.count > 0 {
		e.coded[0], e.end = byte(e.pending<<(8-e.count))|0xff>>e.count, 1
		e.flush()
	}
	return slices.Concat(e.file, []byte{0xff, 0xd9}), nil
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (e *encoder) grayRow(stride int, line func(y int) []byte) {
	for y := range 8 {
		src, dst := line(y), e.planes[y*stride:][:stride]
		for x := range dst {
			dst[x] = int32(src[min(x, len(src)-1)]) - 128
		}
	}
	for x := 0; x < stride; x += 8 {
		e.block(0, e.planes[x:], stride)
	}
}

func (e *encoder) colourRow(stride int, line func(y int) []byte) {
	luma, blue, red, half := e.planes, e.planes[16*stride:], e.planes[20*stride:], stride/2
	for y := range 8 {
		convert(luma[2*y*stride:][:2*stride], blue[y*half:], red[y*half:], line(2*y), line(2*y+1))
	}
	for x := 0; x < stride; x += 16 {
		for _, at := range [...]int{x, x + 8, x + 8*stride, x + 8*stride + 8} {
			e.block(0, luma[at:], stride)
		}
		e.block(1, blue[x/2:], half)
		e.block(2, red[x/2:], half)
	}
}

// block codes the 8 x 8 samples of a component at the start of plane.
func (e *encoder) block(component int, plane []int32, stride int) {
	var coefficients [64]int32
	table := min(component, 1)
	found := transform(&coefficients, plane[:7*stride+8], stride, &e.scales[table])
	var nonzero uint64
	for row := range e.masks {
		nonzero |= e.masks[row][byte(found>>(8*row))]
	}

	// The state is in variables, and put has no branch, for the benchmark jpeg_frames.
	coded, end, count, pending := e.coded, e.end, e.count, e.pending
	put := func(h *huffman, zeros int, v int32) {
		sign := v >> 31
		size := uint(bits.Len32(uint32(v^sign-sign))) & 15
		code := h[byte(zeros<<4)|byte(size)]
		length := uint(byte(code)) + size
		pending = pending<<(length&63) | uint64(code>>8)<<size | uint64(uint32(v+sign)&(1<<size-1))
		count += length
		binary.BigEndian.PutUint64(coded[end:end+8], pending<<(-count&63))
		end, count = end+count/8, count%8
	}
	put(&e.dc[table], 0, coefficients[0]-e.lastDC[component])
	e.lastDC[component] = coefficients[0]
	ac, next := &e.ac[table], 1
	for nonzero &^= 1; nonzero != 0; nonzero &= nonzero - 1 {
		i := bits.TrailingZeros64(nonzero)
		for ; i-next > 15; next += 16 {
			put(ac, 15, 0) // sixteen zeros
		}
		put(ac, i-next, coefficients[zigzag[i&63]&63])
		next = i + 1
	}
	if next < 64 {
		put(ac, 0, 0) // the end of the block
	}
	e.end, e.count, e.pending = end, count, pending
}

// flush moves the whole bytes to the file, with a zero after each 0xff, which would begin a marker.
func (e *encoder) flush() {
	for part := range bytes.SplitAfterSeq(e.coded[:e.end], []byte{0xff}) {
		if e.file = append(e.file, part...); len(part) > 0 && part[len(part)-1] == 0xff {
			e.file = append(e.file, 0)
		}
	}
	e.end = 0
}
