package raster

import "image"

// A Smoothing says whose interpolation of subsampled chroma to reproduce.
type Smoothing int

// Both weigh the nearer sample 3 to 1 along each halved axis. They round differently.
const (
	LikeJPEG Smoothing = iota // libjpeg
	LikeWebP                  // libwebp
)

// Chroma gives the colour planes of a picture at full size, row by row.
type Chroma struct {
	m             *image.YCbCr
	across, down  int // pixels to a sample
	width, height int // in samples
	smooth        bool
	bias          [2]int // added in sixteenths, to even and odd pixels
	blue, red     []byte
}

var subsampling = map[image.YCbCrSubsampleRatio][2]int{
	image.YCbCrSubsampleRatio444: {1, 1},
	image.YCbCrSubsampleRatio422: {2, 1},
	image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio411: {4, 1},
	image.YCbCrSubsampleRatio410: {4, 2},
}

// NewChroma reads m, whose bounds start at the origin.
func NewChroma(m *image.YCbCr, like Smoothing) *Chroma {
	step, size := subsampling[m.SubsampleRatio], m.Rect.Size()
	c := &Chroma{m: m, across: step[0], down: step[1], smooth: true, bias: [2]int{8, 8}}
	c.width, c.height = (size.X+c.across-1)/c.across, (size.Y+c.down-1)/c.down
	c.blue, c.red = make([]byte, c.width*c.across), make([]byte, c.width*c.across)
	if like == LikeJPEG {
		c.smooth = c.across == 1 || c.across == 2 && c.width > 2
		c.bias = [2]int{4, 8}
		if step == [2]int{2, 2} {
			c.bias = [2]int{8, 7}
		}
	}
	return c
}

// Row returns Cb and Cr for row y. They are valid until the next call.
func (c *Chroma) Row(y int) (blue, red []byte) {
	return c.widen(c.blue, c.m.Cb, y), c.widen(c.red, c.m.Cr, y)
}

func (c *Chroma) widen(dst, plane []byte, y int) []byte {
	near := plane[y/c.down*c.m.CStride:][:c.width]
	far := near
	if c.down == 2 {
		far = plane[min(max(y/2+y%2*2-1, 0), c.height-1)*c.m.CStride:][:c.width]
	}
	switch {
	case c.across == 1 && c.down == 1:
		return near
	case !c.smooth:
		for x := range dst {
			dst[x] = near[x/c.across]
		}
	case c.across == 1:
		for x := range near {
			dst[x] = byte((4*(3*int(near[x])+int(far[x])) + c.bias[y%2]) >> 4)
		}
	default:
		this := 3*int(near[0]) + int(far[0])
		last := this
		for x := range near {
			after := min(x+1, len(near)-1)
			next := 3*int(near[after]) + int(far[after])
			dst[2*x], dst[2*x+1] = byte((3*this+last+c.bias[0])>>4), byte((3*this+next+c.bias[1])>>4)
			last, this = this, next
		}
	}
	return dst
}

// Clamp saturates v to a byte.
func Clamp(v int32) byte { return byte(min(max(v, 0), 255)) }
