//go:build !amd64 || purego

package codec

func lz4Fast(_, _ []byte) (out, in int) { return 0, 0 }
