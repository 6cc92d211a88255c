// Package audio holds the views of sound: Mono, Resample and PCM16. Sound is an
// array of samples, or of samples x channels, whose first axis is time.
// Everything here is safe for concurrent use.
//
// This package is built on internal types, and may change in any release.
package audio

import (
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/tiles"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// maxChannels is the most that a WAV file can have.
const maxChannels = math.MaxUint16

// soundOf says why a is not sound, if it is not.
func soundOf(a *tiles.Array) (samples kernel.Sound, channels int, err error) {
	shape := append(slices.Clone(a.Shape()), 1)
	switch samples = kernel.SoundOf(a.Type()); {
	case len(shape) < 2 || len(shape) > 3 || shape[1] < 1 || shape[1] > maxChannels:
		return nil, 0, fault.Usagef("audio is samples, or samples x channels, and not shape %v", a.Shape())
	case a.Axes()[0].Size("s") == 0:
		return nil, 0, fault.Usagef("the first axis has no sample rate; put one such as axes/t=62.5us,c/ first")
	case samples == nil:
		return nil, 0, fault.Usagef("audio is uint8, int8, int16, int32, float32 or float64, and not %.80s; put as/ or div/ first", a.Type())
	}
	return samples, int(shape[1]), nil
}

// Mono returns the mean of the channels, as float32 from -1 to 1.
func Mono(a *tiles.Array) (*tiles.Array, error) {
	samples, channels, err := soundOf(a)
	if err != nil {
		return nil, err
	}
	mono, err := a.Mapped(samples.Mean(channels), dtype.Float32, []int64{a.Shape()[0], 1}[:len(a.Shape())], "a mean of channels")
	if err != nil || len(a.Shape()) == 2 {
		return mono, err
	}
	return mono.Reshape([]int64{a.Shape()[0], 1})
}

// PCM16 returns the range -1 to 1 times 32768, rounded to even and clipped, as int16.
func PCM16(a *tiles.Array) (*tiles.Array, error) {
	samples, _, err := soundOf(a)
	if err != nil {
		return nil, err
	}
	if a.Type().Equal(dtype.Int16) {
		return a, nil
	}
	return a.Mapped(samples.PCM16(), dtype.Int16, a.Shape(), "a conversion to 16 bits")
}
