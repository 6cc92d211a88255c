//go:build !purego

package audio

import "golang.org/x/sys/cpu"

// accelerated says whether the assembly is used. Tests turn it off.
var accelerated = cpu.X86.HasAVX2

// vectorSweep is sweep.run for up to a piece of taps.
//
//go:noescape
func vectorSweep(s *sweep, out, in []float32)
