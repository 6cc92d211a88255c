package audio

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheVectorLoopGivesTheBitsOfThePortableOne(t *testing.T) {
	if !accelerated {
		t.Skip("this processor has no vector loop")
	}
	defer func() { accelerated = true }()
	random := rand.New(rand.NewPCG(1, 2))
	noise := make([]float32, 1<<14)
	for i := range noise {
		noise[i] = float32(random.NormFloat64())
	}
	for taps := int64(lanes); taps <= 2*piece+lanes; taps += lanes {
		s := sweep{bank: noise, taps: taps, up: 1 + random.Int64N(9), down: 1 + random.Int64N(30), count: 1 + random.Int64N(40), stride: 1 + taps%3}
		s.phase = random.Int64N(s.up)
		var results [2][]float32
		for i := range results {
			accelerated, results[i] = i == 0, make([]float32, s.count*s.stride)
			s.run(results[i], noise[10001:])
		}
		if !slices.Equal(results[0], results[1]) {
			t.Errorf("%d taps give %v, want %v", taps, results[0], results[1])
		}
	}
}
