package audio

import (
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

const (
	// maxTerm bounds the terms of the ratio of two rates, and so the filter, to 48 MiB.
	maxTerm = 1 << 19
	// maxSpan bounds the samples of all channels that one instant is made from.
	maxSpan = 1 << 25
	// tileSamples is about the most that a tile reads or holds, which fits the second-level cache.
	tileSamples = 1 << 16
)

// Resample returns SciPy's resample_poly to a rate, with its defaults, as float32
// on the scale of -1 to 1. A read computes only the tiles that it touches.
func Resample(rt *resources.Runtime, a *tiles.Array, rate int) (*tiles.Array, error) {
	samples, channels, err := soundOf(a)
	if err != nil {
		return nil, err
	}
	axes := a.Axes()
	stored := 1 / axes[0].Size("s")
	if !(stored >= 1 && stored <= math.MaxInt32 && math.Abs(stored-math.Round(stored)) < 1e-6*stored) {
		return nil, fault.Usagef("the audio has %g samples a second, which is not a whole number", stored)
	}
	if rate < 1 || rate > math.MaxInt32 {
		return nil, fault.Usagef("a rate is a positive number of samples a second")
	}
	floats := a
	if !a.Type().Equal(dtype.Float32) {
		floats, err = a.Mapped(samples.Mean(1), dtype.Float32, a.Shape(), "resampling")
	}
	lowest := big.NewRat(int64(rate), int64(math.Round(stored)))
	r := ratio{lowest.Num().Int64(), lowest.Denom().Int64()}
	if err != nil || r.up == r.down {
		return floats, err
	}
	length := a.Shape()[0]
	if max(r.up, r.down) > maxTerm || r.taps()*int64(channels) > maxSpan || length > math.MaxInt64/4/r.up {
		return nil, fault.Usagef("resampling by %d/%d is past the limit; choose a rate in a simpler ratio to %.0f", r.up, r.down, stored)
	}
	shape := slices.Clone(a.Shape())
	shape[0] = (length*r.up + r.down - 1) / r.down
	tile := slices.Clone(shape)
	span := max(tileSamples/int64(channels), 2*r.taps()) // Neighbouring tiles both read the taps between them.
	tile[0] = max(min(span*r.up/r.down, tileSamples/int64(channels)), 1)
	axes[0].Scale = math.Copysign(1/float64(rate), axes[0].Scale)
	return tiles.Computed(rt, tiles.Computation{
		From: floats, Why: "resampling", Type: dtype.Float32, Shape: shape,
		Tiles: tiles.Lattice{Lengths: tile, Skip: make([]int64, len(shape))},
		Fill:  resampler{rt, r, floats.Bytes(), length, int64(channels)}.fill,
	}, axes)
}

type resampler struct {
	rt *resources.Runtime
	ratio
	floats           source.Source
	length, channels int64
}

func (r resampler) fill(ctx context.Context, tile tiles.Target) error {
	bank, err := r.filters(ctx, r.rt.Cache)
	if err != nil {
		return err
	}
	// Output m is centred on input m*down/up, and its filter ends at input (m*down + half) / up.
	count, taps, at := tile.Shape[0], r.taps(), tile.Start[0]*r.down+r.half()
	first, end := at/r.up-taps+1, (at+(count-1)*r.down)/r.up+1
	span := end - first
	size := 4 * r.channels * (span + count)
	ctx, release, err := r.rt.Cache.Reserve(ctx, size)
	if err != nil {
		return err
	}
	defer release()
	spare := scratch.New(int(size))
	defer spare.Release()
	result := spare.Bytes[:4*r.channels*count]
	out, in := kernel.Floats(result), kernel.Floats(spare.Bytes[len(result):size])
	if err := r.readChannels(ctx, in, first, end); err != nil {
		return err
	}
	s := sweep{bank: bank, taps: taps, up: r.up, down: r.down, phase: at % r.up, count: count, stride: r.channels}
	for c := range r.channels {
		s.run(out[c:], in[c*span:][:span])
	}
	tile.Put(tile.Box, result)
	return nil
}

// readChannels fills dst with the samples from first up to end, one channel after
// another. There is silence before and after the sound.
func (r resampler) readChannels(ctx context.Context, dst []float32, first, end int64) error {
	if first < 0 || end > r.length {
		clear(dst)
	}
	from, unit := max(first, 0), 4*r.channels
	at := from - first
	return source.ViewParts(ctx, r.floats, from*unit, (min(end, r.length)-from)*unit, unit, func(b []byte) error {
		src, n := kernel.Floats(b), int64(len(b))/unit
		for c := range r.channels {
			channel := dst[c*(end-first)+at:][:n]
			if r.channels == 1 {
				copy(channel, src)
				break
			}
			for i := range channel {
				channel[i] = src[int64(i)*r.channels+c]
			}
		}
		at += n
		return nil
	})
}
