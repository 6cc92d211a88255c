package shapes

import (
	"math"
	"testing"
)

func TestAClaimedProductNeverOverflows(t *testing.T) {
	for _, c := range []struct {
		lengths []int64
		want    int64
		ok      bool
	}{
		{nil, 1, true},
		{[]int64{10, 10}, 100, true},
		{[]int64{10, 0, 10}, 0, true},
		{[]int64{101}, 0, false},
		{[]int64{0, 10, 11}, 0, false},
		{[]int64{-1, -1}, 0, false},
		{[]int64{4, math.MaxInt64/2 + 1}, 0, false},
	} {
		if got, ok := ProductUpTo(100, c.lengths...); got != c.want || ok != c.ok {
			t.Errorf("%v: got %d, %t; want %d, %t", c.lengths, got, ok, c.want, c.ok)
		}
	}
}
