package audio

import (
	"math/rand/v2"
	"testing"
)

func TestTheVectorLoopGivesTheBitsOfThePortableOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	samples := make([]float32, 1100)
	for i := range samples {
		samples[i] = float32(random.NormFloat64())
	}
	for n := lanes; n <= 512; n += lanes {
		a, b := samples[n%7:][:n], samples[513:][:n]
		if got, want := shortDot(a, b), portableDot(a, b); got != want {
			t.Errorf("%d items give %v, want %v", n, got, want)
		}
	}
}
