package kernel

import (
	"math"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// A Sound converts samples of one type, which it takes to span -1 to 1 as libsndfile does.
type Sound interface {
	// Mean turns each run of that many samples into their mean, as float32.
	Mean(channels int) Kernel
	// PCM16 multiplies by 32768, rounds to even and clips. NaN gives 0.
	PCM16() Kernel
}

// SoundOf returns nil for a type that no audio file has.
func SoundOf(t dtype.Type) Sound { return sounds[t.String()] }

var sounds = map[string]Sound{
	"|u1": sound[uint8]{"|u1", 128, 1. / (1 << 7)},
	"|i1": sound[int8]{"|i1", 0, 1. / (1 << 7)},
	"<i2": sound[int16]{"<i2", 0, 1. / (1 << 15)},
	"<i4": sound[int32]{"<i4", 0, 1. / (1 << 31)},
	"<f4": sound[float32]{"<f4", 0, 1},
	"<f8": sound[float64]{"<f8", 0, 1},
}

type sound[S uint8 | int8 | int16 | int32 | float32 | float64] struct {
	name           string
	silence, scale float64
}

func (s sound[S]) Mean(channels int) Kernel {
	silence, scale := s.silence*float64(channels), s.scale/float64(channels)
	k := typed(func(dst []float32, src []S) {
		switch channels {
		case 1:
			for i, v := range src {
				dst[i] = float32((float64(v) - silence) * scale)
			}
		case 2:
			for i := range dst {
				dst[i] = float32((float64(src[2*i]) + float64(src[2*i+1]) - silence) * scale)
			}
		default:
			for i := range dst {
				sum := -silence
				for _, v := range src[i*channels:][:channels] {
					sum += float64(v)
				}
				dst[i] = float32(sum * scale)
			}
		}
	})
	k.In *= channels
	return k.accelerate("mean of " + strconv.Itoa(channels) + " " + s.name)
}

func (s sound[S]) PCM16() Kernel {
	scale := s.scale * (1 << 15)
	return typed(func(dst []int16, src []S) {
		for i, v := range src {
			switch x := math.RoundToEven((float64(v) - s.silence) * scale); {
			case x > math.MaxInt16:
				dst[i] = math.MaxInt16
			case x < math.MinInt16:
				dst[i] = math.MinInt16
			case math.IsNaN(x):
				dst[i] = 0
			default:
				dst[i] = int16(x)
			}
		}
	}).accelerate(s.name + " to PCM")
}

// Floats returns b as the float32 items that it holds.
func Floats(b []byte) []float32 { return items[float32](b) }
