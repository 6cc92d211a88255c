package raster

// Unpack fills dst with the samples of 1, 2 or 4 bits that src packs, first in
// the highest bits, each multiplied by gain.
func Unpack(dst, src []byte, bits int, gain byte) {
	mask := byte(1)<<bits - 1
	for i := range dst {
		at := uint(i * bits)
		dst[i] = src[at/8] >> (8 - uint(bits) - at%8) & mask * gain
	}
}

// Scatter copies the items of src, each size bytes long, to every stride-th byte of dst.
func Scatter(dst, src []byte, size, stride int) {
	switch size {
	case stride:
		copy(dst, src)
	case 1:
		for i, b := range src {
			dst[i*stride] = b
		}
	case 2:
		for i := range len(src) / 2 {
			*(*[2]byte)(dst[i*stride:]) = [2]byte(src[2*i:])
		}
	case 4:
		for i := range len(src) / 4 {
			*(*[4]byte)(dst[i*stride:]) = [4]byte(src[4*i:])
		}
	default:
		CopyRows(dst, stride, src, size, size, len(src)/size)
	}
}

// CopyRows copies rows of size bytes between buffers with different strides.
func CopyRows(dst []byte, dstStride int, src []byte, srcStride, size, rows int) {
	for y := range rows {
		copy(dst[y*dstStride:][:size], src[y*srcStride:])
	}
}

// DropAlpha fills dst with the RGB of packed RGBA pixels.
func DropAlpha(dst, rgba []byte) {
	for i := range len(dst) / 3 {
		*(*[3]byte)(dst[3*i:]) = [3]byte(rgba[4*i:])
	}
}
