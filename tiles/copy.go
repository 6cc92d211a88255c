package tiles

import (
	"unsafe"

	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// minLoop is the length below which a loop costs more to start than to run.
const minLoop = 8

// arrange orders the loops of a copy. The one with the shortest steps in the
// source becomes one of the two innermost, so that a transposing copy uses all
// of each cache line, and one over a few channels is not the innermost.
func arrange(dims []dim) []dim {
	second := len(dims) - 3
	if second < 0 {
		return dims
	}
	for i := range second {
		if abs(dims[i].src) < abs(dims[second].src) {
			dims[i], dims[second] = dims[second], dims[i]
		}
	}
	if inner := second + 1; dims[inner].n < minLoop && dims[second].n > dims[inner].n {
		dims[inner], dims[second] = dims[second], dims[inner]
	}
	return dims
}

// copyDims copies a piece from src[offset] to dst[0].
func copyDims(dst, src []byte, offset int64, dims []dim) {
	switch d := dims[0]; len(dims) {
	case 1:
		copy(dst[:d.n], src[offset:offset+d.n])
	case 2:
		copyRuns(dst, src, offset, d, dims[1].n)
	case 3:
		if transposes(dst, src, offset, d, dims[1], dims[2].n) || transposes(dst, src, offset, dims[1], d, dims[2].n) {
			return
		}
		fallthrough
	default:
		for i := range d.n {
			copyDims(dst[i*d.dst:], src, offset+i*d.src, dims[1:])
		}
	}
}

// transposes copies a matrix of words whose columns lie together in src and whose
// rows do in dst, and reports false if that is not what the loops describe.
func transposes(dst, src []byte, offset int64, columns, rows dim, word int64) bool {
	if word > 8 || word&(word-1) != 0 || columns.src != word || rows.dst != word || rows.src < 0 || min(rows.n, columns.n) < minLoop {
		return false
	}
	kernel.Transpose(dst, src[offset:], int(columns.dst), int(rows.src), int(rows.n), int(columns.n), int(word))
	return true
}

func copyRuns(dst, src []byte, offset int64, d dim, run int64) {
	switch run {
	case 1:
		copyWords[uint8](dst, src, offset, d)
	case 2:
		copyWords[uint16](dst, src, offset, d)
	case 4:
		copyWords[uint32](dst, src, offset, d)
	case 8:
		copyWords[uint64](dst, src, offset, d)
	case cacheLine: // With no call for each, the processor waits for many lines at once.
		copyWords[[cacheLine]byte](dst, src, offset, d)
	default:
		for i := range d.n {
			copy(dst[i*d.dst:][:run], src[offset+i*d.src:][:run])
		}
	}
}

// copyWords checks the bounds once, for the first and the last word.
func copyWords[W uint8 | uint16 | uint32 | uint64 | [cacheLine]byte](dst, src []byte, offset int64, d dim) {
	var word W
	end := int64(unsafe.Sizeof(word)) - 1
	_, _, _ = src[offset+end], src[offset+(d.n-1)*d.src:][end], dst[(d.n-1)*d.dst+end]
	from, to := unsafe.Pointer(&src[offset]), unsafe.Pointer(&dst[0])
	for i := range d.n {
		*(*W)(unsafe.Add(to, i*d.dst)) = *(*W)(unsafe.Add(from, i*d.src))
	}
}

// fillDims writes a piece of a constant tile. phase is the byte of the item
// with which each run begins. An empty item stands for zeros.
func fillDims(dst, item []byte, phase int64, dims []dim) {
	d := dims[0]
	if len(dims) > 1 {
		for i := range d.n {
			fillDims(dst[i*d.dst:], item, phase, dims[1:])
		}
		return
	}
	if dst = dst[:d.n]; len(item) == 0 {
		clear(dst)
		return
	}
	for n := copy(dst, item[phase:]); n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}
