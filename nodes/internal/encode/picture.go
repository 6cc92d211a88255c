package encode

import "math"

// A picture is H x W, or H x W x 1, 3 or 4.
type picture struct{ height, width, channels int64 }

func pictureOf(shape []int64) (picture, bool) {
	if len(shape) != 2 && len(shape) != 3 {
		return picture{}, false
	}
	p := picture{shape[0], shape[1], 1}
	if len(shape) == 3 {
		p.channels = shape[2]
	}
	fits := func(side int64) bool { return side > 0 && side <= math.MaxInt32 }
	return p, fits(p.height) && fits(p.width) && (p.channels == 1 || p.channels == 3 || p.channels == 4)
}
