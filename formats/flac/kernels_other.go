//go:build !amd64 || purego

package flac

// accelerated says whether the assembly is used. Tests turn it off.
var accelerated = false

func restoreUnrolled(samples []int64, w *[unrolled]int64, shift uint) {
	portableRestore(samples, w, shift)
}

func (d *decoder) riceRun(residuals []int64, parameter uint) int {
	return d.portableRiceRun(residuals, parameter)
}

func packPairs(dst []byte, left, right []int64, shift uint) {
	portablePackPairs(dst, left, right, shift)
}

func crc16(b []byte) uint16 { return portableCRC16(0, b) }
