package readahead

import (
	"math/rand/v2"
	"testing"
)

var policy = Policy{Gap: 200, After: 1000, Max: 16_000}

func TestInterleavedReadersEachGetTheirWindowOnce(t *testing.T) {
	var tracker Tracker
	const apart, length = 1 << 30, 100_000
	var ahead [3]int64
	for off := int64(0); off < length; off += 100 {
		for i := range ahead {
			from, to := tracker.Observe(policy, int64(i)*apart+off, 90)
			if to == from {
				continue
			}
			if ahead[i] != 0 && from != ahead[i] {
				t.Fatalf("reader %d: a range begins at %d, but the last ended at %d", i, from, ahead[i])
			}
			ahead[i] = to
		}
	}
	for i, to := range ahead {
		if lead := to - int64(i)*apart - length; lead < policy.Max/2 || lead > policy.Max {
			t.Errorf("reader %d is led by %d", i, lead)
		}
	}
}

func TestRandomReadsGetNothing(t *testing.T) {
	var tracker Tracker
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		if from, to := tracker.Observe(policy, random.Int64N(1<<24), 100); to > from {
			t.Fatalf("read ahead from %d to %d", from, to)
		}
	}
}
