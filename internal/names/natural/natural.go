// Package natural orders names as people count: f2 before f10.
//
// fvbommel/sortorder is not used: it puts digits before punctuation, so f1.png
// would come before f.png. This order numbers samples and frames, and so may
// never change.
package natural

import (
	"cmp"
	"strings"
)

// Compare orders a and b by bytes, except that runs of digits compare as
// numbers of any length. Names that differ only in leading zeros go by bytes.
func Compare(a, b string) int {
	x, y := a, b
	for x != "" && y != "" {
		if !isDigit(x[0]) || !isDigit(y[0]) {
			if x[0] != y[0] {
				return cmp.Compare(x[0], y[0])
			}
			x, y = x[1:], y[1:]
			continue
		}
		var m, n string
		m, x = cutNumber(x)
		n, y = cutNumber(y)
		if order := cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n)); order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// cutNumber splits off the leading digits of s, less their leading zeros.
func cutNumber(s string) (number, rest string) {
	end := 0
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	return strings.TrimLeft(s[:end], "0"), s[end:]
}
