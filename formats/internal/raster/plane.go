package raster

import "image"

// A Smoothing says whose interpolation of a subsampled channel to reproduce.
type Smoothing int

// Both weigh the nearer sample 3 to 1 along each halved axis. They round differently.
const (
	LikeJPEG Smoothing = iota // libjpeg, which repeats samples at any other ratio
	LikeWebP                  // libwebp
)

// A Plane gives a channel that may be subsampled at full size, row by row.
type Plane struct {
	samples []byte
	stride  int
	size    image.Point // in samples
	step    image.Point // pixels to a sample
	smooth  bool
	bias    [2]int // added in sixteenths, to even and odd pixels
	row     []byte
}

// NewPlane reads size samples, each of which covers step pixels.
func NewPlane(samples []byte, stride int, size, step image.Point, like Smoothing) *Plane {
	p := &Plane{samples: samples, stride: stride, size: size, step: step, smooth: true, bias: [2]int{8, 8}}
	p.row = make([]byte, size.X*step.X)
	if like == LikeJPEG {
		p.smooth = step.Y <= 2 && (step.X == 1 || step.X == 2 && size.X > 2)
		p.bias = [2]int{4, 8}
		if step == image.Pt(2, 2) {
			p.bias = [2]int{8, 7}
		}
	}
	return p
}

// Row returns row y, which is valid until the next call.
func (p *Plane) Row(y int) []byte {
	dst, near := p.row, p.samples[y/p.step.Y*p.stride:][:p.size.X]
	far := near
	if p.step.Y == 2 {
		far = p.samples[min(max(y/2+y%2*2-1, 0), p.size.Y-1)*p.stride:][:p.size.X]
	}
	switch {
	case p.step == image.Pt(1, 1):
		return near
	case !p.smooth:
		for x := range dst {
			dst[x] = near[x/p.step.X]
		}
	case p.step.X == 1:
		for x := range near {
			dst[x] = byte((4*(3*int(near[x])+int(far[x])) + p.bias[y%2]) >> 4)
		}
	default:
		this := 3*int(near[0]) + int(far[0])
		last := this
		for x := range near {
			after := min(x+1, len(near)-1)
			next := 3*int(near[after]) + int(far[after])
			dst[2*x], dst[2*x+1] = byte((3*this+last+p.bias[0])>>4), byte((3*this+next+p.bias[1])>>4)
			last, this = this, next
		}
	}
	return dst
}

// Clamp saturates v to a byte.
func Clamp(v int32) byte { return byte(min(max(v, 0), 255)) }
