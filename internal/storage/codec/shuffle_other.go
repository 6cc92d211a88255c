//go:build !amd64 || purego

package codec

func interleaveFast(_, _ []byte, _, _ int) int { return 0 }

func transposeBitsFast(_, _ []byte) int { return 0 }
