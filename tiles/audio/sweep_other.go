//go:build !amd64 || purego

package audio

// accelerated says whether the assembly is used. Tests turn it off.
var accelerated = false

func vectorSweep(*sweep, []float32, []float32) {}
