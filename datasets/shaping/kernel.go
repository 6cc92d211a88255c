package shaping

import (
	"encoding/binary"
	"math"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// vectorItems is how many numbers a vector loop takes in a step.
const vectorItems = 16

// A kernel computes (raw - dark) * gain for one type of raw number, with the
// cast in the same pass. All is little-endian, and nothing need be aligned.
type kernel struct {
	// in is the size of a raw number, and out that of the other three.
	in, out int64
	// one is the portable form, for the first number of each slice.
	one func(raw, dark, gain []byte) float64
	// vector does n numbers, a positive multiple of vectorItems. It may be nil.
	vector vectorLoop
}

type vectorLoop = func(dst, raw, dark, gain *byte, n int64)

// vectors holds the loops that this processor can run.
var vectors struct{ uint8, int16, uint16, float32, float64 vectorLoop }

func kernelFor(t dtype.Type) (kernel, bool) {
	switch t.String() {
	case "|u1":
		return kernel{1, 4, func(r, d, g []byte) float64 { return single(float32(r[0]), d, g) }, vectors.uint8}, true
	case "<i2":
		return kernel{2, 4, func(r, d, g []byte) float64 { return single(float32(int16(binary.LittleEndian.Uint16(r))), d, g) }, vectors.int16}, true
	case "<u2":
		return kernel{2, 4, func(r, d, g []byte) float64 { return single(float32(binary.LittleEndian.Uint16(r)), d, g) }, vectors.uint16}, true
	case "<f4", "<c8":
		return kernel{4, 4, func(r, d, g []byte) float64 { return single(float32At(r), d, g) }, vectors.float32}, true
	case "<f8", "<c16":
		return kernel{8, 8, func(r, d, g []byte) float64 { return (float64At(r) - float64At(d)) * float64At(g) }, vectors.float64}, true
	}
	return kernel{}, false
}

func float32At(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }
func float64At(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }

func single(raw float32, dark, gain []byte) float64 {
	return float64((raw - float32At(dark)) * float32At(gain))
}

// apply fills dst. The other slices are at least as many numbers long.
func (k kernel) apply(dst, raw, dark, gain []byte) {
	n, done := int64(len(dst))/k.out, int64(0)
	raw, dark, gain = raw[:n*k.in], dark[:len(dst)], gain[:len(dst)]
	if k.vector != nil && n >= vectorItems {
		done = n - n%vectorItems
		k.vector(&dst[0], &raw[0], &dark[0], &gain[0], done)
	}
	for i := done; i < n; i++ {
		k.put(dst, i, k.one(raw[i*k.in:], dark[i*k.out:], gain[i*k.out:]))
	}
}

// put stores x as number i of b, in the result's type.
func (k kernel) put(b []byte, i int64, x float64) {
	if k.out == 4 {
		binary.LittleEndian.PutUint32(b[4*i:], math.Float32bits(float32(x)))
	} else {
		binary.LittleEndian.PutUint64(b[8*i:], math.Float64bits(x))
	}
}
