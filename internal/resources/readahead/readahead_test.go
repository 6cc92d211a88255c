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
			advice := tracker.Observe(policy, int64(i)*apart+off, 90, 0)
			from, to := advice.Ahead.From, advice.Ahead.To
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
		if advice := tracker.Observe(policy, random.Int64N(1<<24), 100, 0); advice != (Advice{}) {
			t.Fatalf("the advice is %+v", advice)
		}
	}
}

func TestNothingPastAUnitIsReadAheadUntilItsReaderGoesOn(t *testing.T) {
	var tracker Tracker
	const unit = 10_000
	var ahead int64
	for off := int64(0); off < unit; off += 100 {
		ahead = max(ahead, tracker.Observe(policy, off, 100, unit).Ahead.To)
	}
	if ahead != unit {
		t.Errorf("within the first unit it read ahead to %d", ahead)
	}
	if got := tracker.Observe(policy, unit, 100, 2*unit).Ahead; got != (Range{unit + 100, unit + 100 + policy.Max}) {
		t.Errorf("in the second unit it reads ahead %+v", got)
	}
}

func TestALongRunDropsEachByteBehindItOnce(t *testing.T) {
	var tracker Tracker
	p := policy
	p.DropAfter, p.Keep = 30_000, 8000
	const start, end = 5000, 105_000
	dropped := int64(start)
	for off := int64(start); off < end; off += 100 {
		behind := tracker.Observe(p, off, 100, 0).Behind
		if behind.Len() == 0 {
			continue
		}
		if behind.From != dropped || behind.To > off+100-p.Keep || off+100-start < p.DropAfter {
			t.Fatalf("at %d it drops %+v, after %d", off, behind, dropped)
		}
		dropped = behind.To
	}
	if dropped < end-p.Keep-p.Max {
		t.Errorf("it dropped only up to %d", dropped)
	}
}
