package codec

import (
	"encoding/binary"

	"github.com/arrayfs/arrayfs/internal/resources/scratch"
)

// Unshuffle undoes the byte shuffle of Blosc, HDF5 and numcodecs: src holds the
// first byte of every item of size bytes, then the second, and so on. Bytes
// after the last whole item are copied. dst is as long as src.
func Unshuffle(dst, src []byte, size int) {
	dst = dst[:len(src)]
	whole := 0
	if size > 1 && size <= len(src) {
		items := len(src) / size
		whole = items * size
		interleave(dst, src, size, items, interleaveFast(dst, src, size, items))
	}
	copy(dst[whole:], src[whole:])
}

// interleave gathers the items from the given one on, out of size planes.
func interleave(dst, src []byte, size, items, from int) {
	plane := func(i int) []byte { return src[i*items:][:items] }
	switch size {
	case 2:
		a, b := plane(0), plane(1)
		for i := from; i < items; i++ {
			binary.LittleEndian.PutUint16(dst[2*i:], uint16(a[i])|uint16(b[i])<<8)
		}
	case 4, 8, 16:
		for j := 0; j < size; j += 4 {
			a, b, c, d := plane(j), plane(j+1), plane(j+2), plane(j+3)
			for i := from; i < items; i++ {
				binary.LittleEndian.PutUint32(dst[size*i+j:], uint32(a[i])|uint32(b[i])<<8|uint32(c[i])<<16|uint32(d[i])<<24)
			}
		}
	default:
		for j := range size {
			for i, b := range plane(j)[from:] {
				dst[(from+i)*size+j] = b
			}
		}
	}
}

// BitUnshuffle undoes one block of the bit shuffle: src holds bit 0 of every
// item of size bytes, then bit 1, and so on. Items are shuffled eight at a
// time, and bytes after the last whole eight are copied. dst is as long as src.
func BitUnshuffle(dst, src []byte, size int) {
	dst = dst[:len(src)]
	items := len(src) / size &^ 7
	whole := items * size
	copy(dst[whole:], src[whole:])
	if size == 1 || items == 0 {
		transposeBits(dst[:whole], src[:whole])
		return
	}
	planes := scratch.New(whole)
	defer planes.Release()
	for at := 0; at < whole; at += items {
		transposeBits(planes.Bytes[at:at+items], src[at:at+items])
	}
	Unshuffle(dst, planes.Bytes, size)
}

// transposeBits turns eight rows of bits into one plane of bytes.
func transposeBits(dst, src []byte) { transposeBitsFrom(dst, src, transposeBitsFast(dst, src)) }

// transposeBitsFrom starts at the given byte of each row.
func transposeBitsFrom(dst, src []byte, from int) {
	row := len(src) / 8
	for i := from; i < row; i++ {
		var x uint64
		for bit := range 8 {
			x |= uint64(src[bit*row+i]) << (8 * bit)
		}
		// Mirror the 8 x 8 matrix by swapping corners of 1, 2 and 4 bits.
		t := (x ^ x>>7) & 0x00aa00aa00aa00aa
		x ^= t ^ t<<7
		t = (x ^ x>>14) & 0x0000cccc0000cccc
		x ^= t ^ t<<14
		t = (x ^ x>>28) & 0x00000000f0f0f0f0
		binary.LittleEndian.PutUint64(dst[8*i:], x^t^t<<28)
	}
}
