package stack

import (
	"fmt"
	"math"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
)

// A rate is how fast audio or video is played. Other arrays have the zero rate.
type rate struct {
	perSecond float64
	unit      string
	// tolerance is the share by which rates that count as equal may differ.
	tolerance float64
}

func rateOf(a *formats.Array) rate {
	if samples, ok := a.Data.Attrs().Get("sample_rate").(value.Int); ok {
		return rate{float64(samples), "samples", 0}
	}
	// A video's rate is a mean of rounded times. This still tells 29.97 from 30.
	if frames, ok := a.Data.Attrs().Get("fps").(value.Float); ok && frames > 0 {
		return rate{float64(frames), "frames", 0.0005}
	}
	return rate{}
}

func (r rate) differs(other rate) bool {
	return r.unit == other.unit && math.Abs(r.perSecond-other.perSecond) > r.tolerance*r.perSecond
}

func (r rate) String() string { return fmt.Sprintf("a rate of %.7g %s a second", r.perSecond, r.unit) }
