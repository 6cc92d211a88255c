//go:build !amd64 || purego

package txt

func putFloat32s(dst, items []byte) { portableFloat32s(dst, items) }
