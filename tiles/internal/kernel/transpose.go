package kernel

import "unsafe"

// A vectorTranspose transposes columns that are 16 bytes wide in all, for a
// positive multiple of its own number of rows.
type vectorTranspose struct {
	rows int
	run  func(dst, src *byte, dstStride, srcStride, rows int)
}

// vectorTransposes holds those that this processor has, by the size of an item.
var vectorTransposes [9]vectorTranspose

// panelRows are transposed at a time, so that their cache lines last until all of each is used.
const panelRows = 64

// Transpose copies a matrix of items of 1, 2, 4 or 8 bytes from src to dst, where
// its rows become columns. A stride is the bytes from a row to the next.
func Transpose(dst, src []byte, dstStride, srcStride, rows, columns, item int) {
	_, _ = src[(rows-1)*srcStride+columns*item-1], dst[(columns-1)*dstStride+rows*item-1]
	vector := vectorTransposes[item]
	for top := 0; top < rows; top += panelRows {
		dst, src, height := dst[top*item:], src[top*srcStride:], min(panelRows, rows-top)
		var high, wide int // what the vector loop takes
		if vector.run != nil && height >= vector.rows {
			high, wide = height-height%vector.rows, columns-columns%(16/item)
		}
		for left := 0; left < wide; left += 16 / item {
			vector.run(&dst[left*dstStride], &src[left*item], dstStride, srcStride, high)
		}
		if wide < columns {
			transposes[item](dst[wide*dstStride:], src[wide*item:], dstStride, srcStride, height, columns-wide)
		}
		if high < height {
			transposes[item](dst[high*item:], src[high*srcStride:], dstStride, srcStride, height-high, wide)
		}
	}
}

var transposes = [9]func(dst, src []byte, dstStride, srcStride, rows, columns int){
	1: transpose[uint8], 2: transpose[uint16], 4: transpose[uint32], 8: transpose[uint64],
}

func transpose[W number](dst, src []byte, dstStride, srcStride, rows, columns int) {
	for column := range columns {
		to, from := items[W](dst[column*dstStride:])[:rows], unsafe.Pointer(&src[column*sizeOf[W]()])
		for row := range to {
			to[row] = *(*W)(unsafe.Add(from, row*srcStride))
		}
	}
}
