package video

import (
	"math"

	"github.com/arrayfs/arrayfs/tiles"
)

// axes returns time, rows, columns and any channels. Time has a scale only if the rate
// puts every frame nearer to its own timestamp than to another's.
func (t *timeline) axes() []tiles.Axis {
	axes := []tiles.Axis{{Name: "t", Unit: "s", Scale: 1 / t.Rate}, {Name: "y"}, {Name: "x"}, {Name: "c"}}
	for i := 0; i < len(t.stamps) && t.Increasing && t.Tick > 0; i++ {
		if math.Abs(float64(t.stamps[i]-t.stamps[0])*t.Tick*t.Rate-float64(i)) >= 0.5 {
			axes[0] = axes[0].Unscaled()
			break
		}
	}
	return axes[:1+len(t.picture().Shape())]
}
