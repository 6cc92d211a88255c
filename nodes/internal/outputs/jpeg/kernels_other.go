//go:build !amd64 || purego

package jpeg

func convert(luma, blue, red []int32, upper, lower []byte) {
	convertFrom(0, luma, blue, red, upper, lower)
}

func transform(dst *[64]int32, plane []int32, stride int, scales *[64]float32) uint64 {
	return portableTransform(dst, plane, stride, scales)
}
