package samples

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func indexes(v *View) []int64 {
	all := make([]int64, v.Count())
	for position := range all {
		all[position] = v.Index(int64(position))
	}
	return all
}

func TestPositionUndoesIndexThroughAnyChain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.Int64Range(0, 600).Draw(t, "count")
		v, bound := &View{count: count}, rapid.Int64Range(-count, count)
		for range rapid.IntRange(0, 4).Draw(t, "steps") {
			var err error
			if rapid.Bool().Draw(t, "shuffles") {
				v, err = v.Shuffle(fmt.Sprint(rapid.Uint64().Draw(t, "seed")))
			} else {
				v, err = v.Slice(fmt.Sprintf("%d::%d", bound.Draw(t, "start"), rapid.SampledFrom([]int{1, 3, -1, -2}).Draw(t, "step")))
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		kept, found := indexes(v), int64(0)
		for i := range count {
			position, ok := v.Position(i)
			if want := slices.Index(kept, i); ok != (want >= 0) || ok && position != int64(want) {
				t.Fatalf("sample %d is at %d (%t), want %d", i, position, ok, want)
			} else if ok {
				found++
			}
		}
		if found != v.Count() {
			t.Fatalf("%d of %d samples are distinct", found, v.Count())
		}
	})
}

// Few samples are where a Feistel network mixes worst.
func TestEveryOrderOfAFewSamplesIsEquallyLikely(t *testing.T) {
	const orders, each = 24, 500
	seen := map[[4]int64]float64{}
	for seed := range orders * each {
		v, _ := (&View{count: 4}).Shuffle(strconv.Itoa(seed))
		seen[[4]int64(indexes(v))]++
	}
	var chiSquared float64
	for _, n := range seen {
		chiSquared += (n - each) * (n - each) / each
	}
	// With 23 degrees of freedom a fair shuffle passes 49.7 once in a thousand times.
	if len(seen) != orders || chiSquared > 49.7 {
		t.Errorf("%d orders, with chi-squared %.1f", len(seen), chiSquared)
	}
}
