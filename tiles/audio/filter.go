package audio

import (
	"context"
	"math"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
)

// A ratio is the new rate over the old, in lowest terms.
type ratio struct{ up, down int64 }

// half is how far the filter reaches to each side, at up times the old rate.
func (r ratio) half() int64 { return 10 * max(r.up, r.down) }

// taps is how many input samples give one of the output, in whole vectors.
func (r ratio) taps() int64 { return (2*r.half()/r.up + lanes) / lanes * lanes }

// banks owns the filters in the cache, which all the clips of a corpus share.
var banks = cache.NewOwner()

// filters returns taps weights for each of the up phases, in the order of the samples
// that they apply to. Together they are resample_poly's low-pass filter: a sinc in
// a Kaiser window with a beta of 5, whose sum is up.
func (r ratio) filters(ctx context.Context, c *cache.Cache) ([]float32, error) {
	return cache.Value(ctx, c, cache.Key{Owner: banks, Index: r.up, Part: r.down}, func(context.Context) ([]float32, int64, error) {
		const beta = 5
		half, taps, sum := r.half(), r.taps(), 0.0
		bank := make([]float32, r.up*taps)
		for i := range 2*half + 1 {
			place := float64(i-half) / float64(half)
			weight := bessel(beta * math.Sqrt(1-place*place))
			if x := math.Pi * float64(i-half) / float64(max(r.up, r.down)); x != 0 {
				weight *= math.Sin(x) / x
			}
			bank[i%r.up*taps+taps-1-i/r.up] = float32(weight)
			sum += weight
		}
		for i, weight := range bank {
			bank[i] = float32(float64(weight) * float64(r.up) / sum)
		}
		return bank, 4 * int64(len(bank)), nil
	})
}

// bessel is the modified Bessel function I0, by its power series.
func bessel(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; term > 1e-12; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}
