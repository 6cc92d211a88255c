package video

import "testing"

func TestTimeHasAScaleOnlyAtASteadyRate(t *testing.T) {
	for _, c := range []struct {
		stamps []int64 // in milliseconds
		scale  float64
	}{{[]int64{100, 133, 167, 200}, 1.0 / 30}, {[]int64{100, 110, 120, 200}, 0}} {
		clip := timeline{stamps: c.stamps, summary: summary{Rate: 30, Tick: 1e-3, Increasing: true}}
		if time := clip.axes()[0]; time.Name != "t" || time.Scale != c.scale {
			t.Errorf("frames at %d have the axis %v, want the scale %v", c.stamps, time, c.scale)
		}
	}
}
