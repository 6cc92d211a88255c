// Package columnar holds what Parquet and Arrow share, so that one table looks the same in both.
package columnar

import (
	"fmt"
	"math/big"
	"strings"
)

// RenameRepeats tells apart fields of one name, which a join leaves, as pandas
// does: a, a.1, a.2. A name that is stored is never given to another field.
func RenameRepeats[F any](fields []F, nameOf func(F) *string) {
	taken, next := map[string]bool{}, map[string]int{}
	for _, f := range fields {
		taken[*nameOf(f)] = true
	}
	for _, f := range fields {
		name := nameOf(f)
		stored := *name
		if next[stored] == 0 {
			next[stored] = 1
			continue
		}
		for ; taken[*name]; next[stored]++ {
			*name = fmt.Sprintf("%s.%d", stored, next[stored])
		}
		taken[*name] = true
	}
}

// Signed returns the integer that bytes hold in big-endian two's complement.
func Signed(value []byte) *big.Int {
	n := new(big.Int).SetBytes(value)
	if len(value) > 0 && value[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
	}
	return n
}

// DecimalText spells n divided by ten to the power of scale, with all the digits of that scale.
func DecimalText(n *big.Int, scale int) string {
	digits, negative := strings.CutPrefix(n.String(), "-")
	if scale > 0 {
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	} else if n.Sign() != 0 {
		digits += strings.Repeat("0", -scale)
	}
	if negative {
		return "-" + digits
	}
	return digits
}
