//go:build !purego

package txt

import "golang.org/x/sys/cpu"

// putFloat32s is portableFloat32s, four numbers at a time.
func putFloat32s(dst, items []byte) {
	const group, growth = 16, (float32Width + 1) / 4
	for cpu.X86.HasAVX2 && len(items) >= group {
		done := float32sAVX2(dst[:growth*len(items)], items[:len(items)&^(group-1)])
		end := min(done+group, len(items))
		portableFloat32s(dst[growth*done:], items[done:end])
		dst, items = dst[growth*end:], items[end:]
	}
	portableFloat32s(dst, items)
}

// float32sAVX2 stops at four numbers that are not all finite, and returns the bytes of items before them.
//
//go:noescape
func float32sAVX2(dst, items []byte) (done int)
