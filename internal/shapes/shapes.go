// Package shapes is the arithmetic of arrays' lengths.
package shapes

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
