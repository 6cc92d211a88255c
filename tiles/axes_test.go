package tiles

import (
	"math"
	"testing"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestUnitsAreConverted(t *testing.T) {
	for unit, want := range map[string]Axis{
		"nm": {Unit: "m", Scale: 4e-9}, "\u00b5m": {Unit: "m", Scale: 4e-6}, "\u03bcm": {Unit: "m", Scale: 4e-6},
		"Micrometers": {Unit: "m", Scale: 4e-6}, "microns": {Unit: "m", Scale: 4e-6}, "Å": {Unit: "m", Scale: 4e-10},
		"inches": {Unit: "m", Scale: 0.1016}, "1/nm": {Unit: "1/m", Scale: 4e9}, "Å^-1": {Unit: "1/m", Scale: 4e10},
		"ms": {Unit: "s", Scale: 0.004}, "Ms": {Unit: "s", Scale: 4e6}, "min": {Unit: "s", Scale: 240}, "hours": {Unit: "s", Scale: 14400},
		"keV": {Unit: "eV", Scale: 4000}, "mrad": {Unit: "rad", Scale: 0.004}, "degrees": {Unit: "rad", Scale: math.Pi / 45},
		"K": {Unit: "K", Scale: 4}, "A": {Unit: "A", Scale: 4}, "1/s": {Unit: "1/s", Scale: 4}, "": {Scale: 4},
	} {
		if scale, base := Convert(4, unit); base != want.Unit || math.Abs(scale/want.Scale-1) > 1e-15 {
			t.Errorf("4 %s is %v %s, want %v %s", unit, scale, base, want.Scale, want.Unit)
		}
	}
}

func TestTheRateFollowsTheAxisOfTime(t *testing.T) {
	sound := must(Plain(source.Zeros(1200), dtype.Int16, []int64{300, 2})).WithAttr("sample_rate", value.Int(44100))
	timed := sound.WithAxes(Axis{Name: "t", Unit: "s", Scale: 1.0 / 44100}, Axis{Name: "c"})
	for slice, want := range map[string]value.Value{
		"5:,0": value.Int(44100), "::-1": value.Int(44100), "::3": value.Int(14700), "::8": value.Float(5512.5), "1+2+9": nil, "7": nil,
	} {
		if got := must(timed.Slice(slice)).Attrs().Get("sample_rate"); got != want {
			t.Errorf("slice %s has the rate %v, want %v", slice, got, want)
		}
	}
	if got := must(sound.Slice("::3")).Attrs().Get("sample_rate"); got != value.Int(44100) {
		t.Errorf("an attribute that describes no axis became %v", got)
	}
}
