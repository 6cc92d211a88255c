package outputs

import "math"

// A Picture is H x W, or H x W x 1, 3 or 4.
type Picture struct{ Height, Width, Channels int64 }

// PictureOf reports false for a shape that is no picture's.
func PictureOf(shape []int64) (Picture, bool) {
	if len(shape) != 2 && len(shape) != 3 {
		return Picture{}, false
	}
	p := Picture{shape[0], shape[1], 1}
	if len(shape) == 3 {
		p.Channels = shape[2]
	}
	fits := func(side int64) bool { return side > 0 && side <= math.MaxInt32 }
	return p, fits(p.Height) && fits(p.Width) && (p.Channels == 1 || p.Channels == 3 || p.Channels == 4)
}
