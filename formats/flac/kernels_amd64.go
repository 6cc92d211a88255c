//go:build !purego

package flac

import "golang.org/x/sys/cpu"

// accelerated says whether the assembly is used. Tests turn it off. Every processor with BMI2 has LZCNT.
var accelerated = cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasPCLMULQDQ

func restoreUnrolled(samples []int64, w *[unrolled]int64, shift uint) {
	if accelerated {
		restoreBMI2(samples, w, shift)
	} else {
		portableRestore(samples, w, shift)
	}
}

func (d *decoder) riceRun(residuals []int64, parameter uint) (n int) {
	if accelerated && d.at/8+16 <= uint(len(d.data)) {
		n, d.at = riceBMI2(residuals, d.data, d.at, parameter)
	}
	if n == 0 {
		return d.portableRiceRun(residuals, parameter)
	}
	return n
}

func packPairs(dst []byte, left, right []int64, shift uint) {
	n := 0
	if accelerated && len(left) >= 4 {
		n = len(left) &^ 3
		packPairsAVX2(dst[:4*n], left[:n], right[:n], shift)
	}
	portablePackPairs(dst[4*n:], left[n:], right[n:], shift)
}

func crc16(b []byte) uint16 {
	var folded [32]byte
	n := len(b) &^ (len(folded) - 1)
	if !accelerated || n == 0 {
		return portableCRC16(0, b)
	}
	foldCLMUL(&folded, b[:n], foldLow, foldHigh)
	return portableCRC16(portableCRC16(0, folded[:]), b[n:])
}

// These are x^256 and x^320 modulo the CRC's polynomial. The CRC of a 1 and n zeros is x^(16+8n).
var foldLow, foldHigh = uint64(portableCRC16(0, []byte{0: 1, 30: 0})), uint64(portableCRC16(0, []byte{0: 1, 38: 0}))

//go:noescape
func restoreBMI2(samples []int64, w *[unrolled]int64, shift uint)

// riceBMI2 decodes pairs of residuals from a bit on, until one takes over 56 bits or the data nears its end.
//
//go:noescape
func riceBMI2(residuals []int64, data []byte, at, parameter uint) (n int, end uint)

// packPairsAVX2 takes a positive multiple of 4 samples.
//
//go:noescape
func packPairsAVX2(dst []byte, left, right []int64, shift uint)

// foldCLMUL gives 32 bytes that have the CRC of b, which is a positive multiple of that.
//
//go:noescape
func foldCLMUL(folded *[32]byte, b []byte, low, high uint64)
