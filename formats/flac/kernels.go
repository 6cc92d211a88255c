package flac

import (
	"encoding/binary"
	"math/bits"
)

// These loops take most of the time of the benchmark bridges.speech, so each has a twin in assembly.

// unrolled is the highest order that encoders choose by default.
const unrolled = 8

// restore adds its prediction to each sample after the first len(weights).
func restore(samples, weights []int64, shift uint) {
	order, end := len(weights), len(samples)
	if order <= unrolled {
		end = min(unrolled, end)
	}
	for i := order; i < end; i++ {
		var sum int64
		for j, past := range samples[i-order:][:order] {
			sum += past * weights[j]
		}
		samples[i] += sum >> (shift & 63)
	}
	if end < len(samples) {
		var padded [unrolled]int64
		copy(padded[unrolled-order:], weights)
		restoreUnrolled(samples, &padded, shift)
	}
}

// portableRestore is restore for that many weights, and more samples.
func portableRestore(samples []int64, w *[unrolled]int64, shift uint) {
	last := samples[unrolled-1]
	for s := samples; len(s) > unrolled; s = s[1:] {
		older := s[0]*w[0] + s[1]*w[1] + s[2]*w[2] + s[3]*w[3] + s[4]*w[4] + s[5]*w[5] + s[6]*w[6]
		last = s[unrolled] + (older+last*w[7])>>(shift&63)
		s[unrolled] = last
	}
}

// portableRiceRun decodes some residuals whose codes are short, and returns how many.
// Those are the ones within the top 57 bits of the next word.
func (d *decoder) portableRiceRun(residuals []int64, parameter uint) (n int) {
	word, one, used := d.peek(), uint64(1)<<(parameter&63), uint(0)
	for ; n < len(residuals); n++ {
		zeros := uint(bits.LeadingZeros64(word | 1))
		length := zeros + 1 + parameter
		if used+length > 57 {
			break
		}
		word = bits.RotateLeft64(word, int(length))
		residuals[n] = unfold(uint64(zeros)*one | word&(one-1))
		used += length
	}
	d.at += used
	return n
}

// portablePackPairs writes two channels as int16, shifted to the top.
func portablePackPairs(dst []byte, left, right []int64, shift uint) {
	for i, v := range left {
		binary.LittleEndian.PutUint32(dst[4*i:4*i+4], uint32(uint16(v<<(shift&15)))|uint32(right[i]<<(shift&15))<<16)
	}
}
