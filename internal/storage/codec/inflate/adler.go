package inflate

// UpdateAdler returns the Adler-32 of some bytes, given theirs, followed by data.
// That of no bytes is 1. It uses vector instructions, which hash/adler32 does not.
func UpdateAdler(before uint32, data []byte) uint32 {
	const modulus = 65521
	own := adler(data)
	// Both start from 1, and each byte of data adds the earlier sum once more.
	carried := uint64(before&0xffff) + modulus - 1
	sum := (carried + uint64(own&0xffff)) % modulus
	sums := (uint64(before>>16) + uint64(own>>16) + carried*uint64(len(data)%modulus)) % modulus
	return uint32(sums<<16 | sum)
}
