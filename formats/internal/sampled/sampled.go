// Package sampled describes what the sound formats share: samples of some channels at a rate.
package sampled

import (
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// At returns samples, which are time by channel, with their rate and their axes.
func At(samples *tiles.Array, rate int64) *tiles.Array {
	return samples.WithAttr("sample_rate", value.Int(rate)).WithAxes(tiles.Axis{Name: "t", Unit: "s", Scale: 1 / float64(rate)}, tiles.Axis{Name: "c"})
}
