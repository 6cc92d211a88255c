package codec

import "encoding/binary"

// Fletcher32 sums big-endian words, the last padded with a zero byte.
func Fletcher32(data []byte) uint32 {
	const run = 1 << 20 // over which the sums fit 64 bits
	var sum, sums uint64
	for len(data) > 0 {
		part := data[:min(run, len(data))]
		data = data[len(part):]
		for ; len(part) >= 8; part = part[8:] {
			words := binary.BigEndian.Uint64(part)
			a := sum + words>>48
			b := a + words>>32&0xffff
			c := b + words>>16&0xffff
			sum = c + words&0xffff
			sums += a + b + c + sum
		}
		for ; len(part) > 0; part = part[min(2, len(part)):] {
			var word [2]byte
			copy(word[:], part)
			sum += uint64(binary.BigEndian.Uint16(word[:]))
			sums += sum
		}
		sum, sums = fold(sum), fold(sums)
	}
	return uint32(sums<<16 | sum)
}

// fold reduces n modulo 65535 as ones' complement does: only 0 gives 0.
func fold(n uint64) uint64 {
	if n == 0 {
		return 0
	}
	return (n-1)%0xffff + 1
}
