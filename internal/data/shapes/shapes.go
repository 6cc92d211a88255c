// Package shapes is the arithmetic of arrays' lengths.
package shapes

import "slices"

// Product multiplies the lengths of an array that exists, which cannot overflow.
func Product(lengths []int64) int64 {
	n := int64(1)
	for _, length := range lengths {
		n *= length
	}
	return n
}

// ProductUpTo multiplies lengths that a file claims. It reports false if one is
// negative, or if those that are not zero multiply to more than limit.
func ProductUpTo(limit int64, lengths ...int64) (int64, bool) {
	bound := int64(1)
	for _, length := range lengths {
		if length < 0 || length > limit/bound {
			return 0, false
		}
		bound *= max(length, 1)
	}
	return Product(lengths), true
}

// Pieces is how many of the given length cover n, which is positive.
func Pieces(n, length int64) int64 { return (n-1)/length + 1 }

// Grid returns how many chunks cover shape along each axis.
func Grid(shape, chunk []int64) []int64 {
	grid := make([]int64, len(shape))
	for axis, length := range shape {
		if length > 0 {
			grid[axis] = Pieces(length, max(chunk[axis], 1))
		}
	}
	return grid
}

// Position returns where along each axis item i lies, in C order.
func Position(i int64, shape []int64) []int64 {
	at := make([]int64, len(shape))
	for axis, length := range slices.Backward(shape) {
		i, at[axis] = i/length, i%length
	}
	return at
}
