package natural

import (
	"cmp"
	"testing"
)

func TestDigitRunsCompareAsNumbers(t *testing.T) {
	ordered := []string{"", "f", "f.png", "f01", "f1", "f1a", "f2", "f10", "f99999999999999999999", "f100000000000000000000", "fa", "g0"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got, want := Compare(a, b), cmp.Compare(i, j); got != want {
				t.Errorf("Compare(%q, %q) = %d, want %d", a, b, got, want)
			}
		}
	}
}
