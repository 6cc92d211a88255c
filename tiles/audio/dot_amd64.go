//go:build !purego

package audio

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		shortDot = vectorDot
	}
}

//go:noescape
func vectorDot(a, b []float32) float32
