package tiles

import (
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	// MaxDims bounds the number of axes, as NumPy does.
	MaxDims = 64
	// MaxTileSize bounds the bytes that are decoded in one piece.
	MaxTileSize = 4 << 30
	// maxSize bounds an array's bytes, and leaves room to add two offsets.
	maxSize = 1 << 61
)

// sizeOf returns the bytes of an array, or says why there can be no such array.
// Like NumPy it leaves zeros out of the check, so every partial product fits too.
func sizeOf(shape []int64, item int) (int64, error) {
	if len(shape) > MaxDims {
		return 0, fault.Unsupportedf("%d axes is past the limit of %d", len(shape), MaxDims)
	}
	bound := int64(max(item, 1))
	for _, n := range shape {
		if n < 0 {
			return 0, fault.Damagedf("shape %v has a negative length", shape)
		}
		if n > maxSize/bound {
			return 0, fault.Unsupportedf("shape %v is past the limit of 2^61 bytes", shape)
		}
		bound *= max(n, 1)
	}
	return shapes.Product(shape) * int64(item), nil
}

// stridesOf returns the strides of C order, for items of the given size.
func stridesOf(shape []int64, item int64) []int64 {
	strides := make([]int64, len(shape))
	for i := len(shape) - 1; i >= 0; i-- {
		strides[i] = item
		item *= max(shape[i], 1)
	}
	return strides
}

// countsOf returns how many parts cover shape along each axis.
func countsOf(shape, part []int64) []int64 {
	counts := make([]int64, len(shape))
	for i, n := range shape {
		counts[i] = ceilDiv(n, part[i])
	}
	return counts
}

func ceilDiv(n, by int64) int64 { return (n + by - 1) / by }

func abs(n int64) int64 { return max(n, -n) }

// ParseShape reads lengths written as 64,64 or 64x64. A length may be -1,
// which Reshape works out.
func ParseShape(text string) ([]int64, error) {
	var shape []int64
	for part := range strings.SplitSeq(strings.ReplaceAll(text, "x", ","), ",") {
		n, err := strconv.ParseInt(strings.TrimSpace(part), 10, 64)
		if err != nil || n < -1 {
			return nil, fault.Usagef("%.80q is not a shape such as 64,64 or 64x64", text)
		}
		shape = append(shape, n)
	}
	return shape, nil
}
