// Package kernel converts runs of items: byte order, casts and division, with
// NumPy's results. Items are little-endian and need no alignment. Start at
// Show, Cast and Divide. A Kernel is safe for concurrent use.
package kernel

import (
	"sync"
	"unsafe"
)

// A loop converts all of src into dst, which has room for exactly that.
type loop func(dst, src []byte)

// A Kernel turns each In bytes into Out bytes. The zero Kernel stands for no change.
type Kernel struct {
	In, Out int
	Run     func(dst, src []byte)
}

// stripSize is how much passes between two kernels at a time: it stays in the
// first-level cache.
const stripSize = 16 << 10

var strips = sync.Pool{New: func() any { return new([stripSize]byte) }}

// Then returns the kernel that runs k and then next.
func (k Kernel) Then(next Kernel) Kernel {
	if k.Run == nil {
		return next
	}
	if next.Run == nil {
		return k
	}
	between := k.Out / gcd(k.Out, next.In) * next.In
	in, out := between/k.Out*k.In, between/next.In*next.Out
	return Kernel{in, out, func(dst, src []byte) {
		pooled := strips.Get().(*[stripSize]byte)
		defer strips.Put(pooled)
		strip := pooled[:]
		if between > stripSize {
			strip = make([]byte, between)
		}
		for len(src) > 0 {
			n := min(len(strip)/between, len(src)/in)
			k.Run(strip[:n*between], src[:n*in])
			next.Run(dst[:n*out], strip[:n*between])
			dst, src = dst[n*out:], src[n*in:]
		}
	}}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// items returns b as the items it holds.
func items[T any](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/sizeOf[T]())
}

func sizeOf[T any]() int {
	var item T
	return int(unsafe.Sizeof(item))
}

// typed makes a kernel of a loop over two slices of equal length.
func typed[D, S any](run func(dst []D, src []S)) Kernel {
	return Kernel{sizeOf[S](), sizeOf[D](), func(dst, src []byte) { run(items[D](dst), items[S](src)) }}
}

// each makes a kernel of a function of one item, for types that are seldom hot.
func each[D, S any](convert func(S) D) Kernel {
	return typed(func(dst []D, src []S) {
		for i, v := range src {
			dst[i] = convert(v)
		}
	})
}

// lanes is how many items a vector loop takes at a time.
const lanes = 32

// vectorLoops holds the loops that this processor runs faster, under the name
// of what they do. Each takes a positive multiple of lanes items.
var vectorLoops map[string]loop

// accelerate hands all but the last few items to the named vector loop, if there is one.
func (k Kernel) accelerate(name string) Kernel { return k.with(vectorLoops[name]) }

func (k Kernel) with(vector loop) Kernel {
	if vector == nil {
		return k
	}
	return Kernel{k.In, k.Out, func(dst, src []byte) {
		n := len(src) / k.In &^ (lanes - 1)
		if n > 0 {
			vector(dst[:n*k.Out], src[:n*k.In])
		}
		k.Run(dst[n*k.Out:], src[n*k.In:])
	}}
}
