package jpegcodec

import (
	"errors"
	"io"
	"slices"
)

// estimates is table D.3 of T.81: the probability of the less likely bit, the
// states after the likely and the other bit, and whether those two then swap.
// The last state, which never changes, is for bits that are as likely as not.
var estimates = [...]struct {
	chance                         uint16
	afterLikely, afterOther, swaps uint8
}{
	{0x5A1D, 1, 1, 1}, {0x2586, 2, 14, 0}, {0x1114, 3, 16, 0}, {0x080B, 4, 18, 0}, {0x03D8, 5, 20, 0}, {0x01DA, 6, 23, 0},
	{0x00E5, 7, 25, 0}, {0x006F, 8, 28, 0}, {0x0036, 9, 30, 0}, {0x001A, 10, 33, 0}, {0x000D, 11, 35, 0}, {0x0006, 12, 9, 0},
	{0x0003, 13, 10, 0}, {0x0001, 13, 12, 0}, {0x5A7F, 15, 15, 1}, {0x3F25, 16, 36, 0}, {0x2CF2, 17, 38, 0}, {0x207C, 18, 39, 0},
	{0x17B9, 19, 40, 0}, {0x1182, 20, 42, 0}, {0x0CEF, 21, 43, 0}, {0x09A1, 22, 45, 0}, {0x072F, 23, 46, 0}, {0x055C, 24, 48, 0},
	{0x0406, 25, 49, 0}, {0x0303, 26, 51, 0}, {0x0240, 27, 52, 0}, {0x01B1, 28, 54, 0}, {0x0144, 29, 56, 0}, {0x00F5, 30, 57, 0},
	{0x00B7, 31, 59, 0}, {0x008A, 32, 60, 0}, {0x0068, 33, 62, 0}, {0x004E, 34, 63, 0}, {0x003B, 35, 32, 0}, {0x002C, 9, 33, 0},
	{0x5AE1, 37, 37, 1}, {0x484C, 38, 64, 0}, {0x3A0D, 39, 65, 0}, {0x2EF1, 40, 67, 0}, {0x261F, 41, 68, 0}, {0x1F33, 42, 69, 0},
	{0x19A8, 43, 70, 0}, {0x1518, 44, 72, 0}, {0x1177, 45, 73, 0}, {0x0E74, 46, 74, 0}, {0x0BFB, 47, 75, 0}, {0x09F8, 48, 77, 0},
	{0x0861, 49, 78, 0}, {0x0706, 50, 79, 0}, {0x05CD, 51, 48, 0}, {0x04DE, 52, 50, 0}, {0x040F, 53, 50, 0}, {0x0363, 54, 51, 0},
	{0x02D4, 55, 52, 0}, {0x025C, 56, 53, 0}, {0x01F8, 57, 54, 0}, {0x01A4, 58, 55, 0}, {0x0160, 59, 56, 0}, {0x0125, 60, 57, 0},
	{0x00F6, 61, 58, 0}, {0x00CB, 62, 59, 0}, {0x00AB, 63, 61, 0}, {0x008F, 32, 61, 0}, {0x5B12, 65, 65, 1}, {0x4D04, 66, 80, 0},
	{0x412C, 67, 81, 0}, {0x37D8, 68, 82, 0}, {0x2FE8, 69, 83, 0}, {0x293C, 70, 84, 0}, {0x2379, 71, 86, 0}, {0x1EDF, 72, 87, 0},
	{0x1AA9, 73, 87, 0}, {0x174E, 74, 72, 0}, {0x1424, 75, 72, 0}, {0x119C, 76, 74, 0}, {0x0F6B, 77, 74, 0}, {0x0D51, 78, 75, 0},
	{0x0BB6, 79, 77, 0}, {0x0A40, 48, 77, 0}, {0x5832, 81, 80, 1}, {0x4D1C, 82, 88, 0}, {0x438E, 83, 89, 0}, {0x3BDD, 84, 90, 0},
	{0x34EE, 85, 91, 0}, {0x2EAE, 86, 92, 0}, {0x299A, 87, 93, 0}, {0x2516, 71, 86, 0}, {0x5570, 89, 88, 1}, {0x4CA9, 90, 95, 0},
	{0x44D9, 91, 96, 0}, {0x3E22, 92, 97, 0}, {0x3824, 93, 99, 0}, {0x32B4, 94, 99, 0}, {0x2E17, 86, 93, 0}, {0x56A8, 96, 95, 1},
	{0x4F46, 97, 101, 0}, {0x47E5, 98, 102, 0}, {0x41CF, 99, 103, 0}, {0x3C3D, 100, 104, 0}, {0x375E, 93, 99, 0}, {0x5231, 102, 105, 0},
	{0x4C0F, 103, 106, 0}, {0x4639, 104, 107, 0}, {0x415E, 99, 103, 0}, {0x5627, 106, 105, 1}, {0x50E7, 107, 108, 0}, {0x4B85, 103, 109, 0},
	{0x5597, 109, 110, 0}, {0x504F, 107, 111, 0}, {0x5A10, 111, 110, 1}, {0x5522, 109, 112, 0}, {0x59EB, 111, 112, 1}, {0x5A1D, 113, 113, 0},
}

// A bin is a state in estimates, times two, plus the bit that is likely.
type bin uint8

const evenBin = bin(2 * (len(estimates) - 1))

// conditioning holds, for each table, the bounds by which a bin is chosen.
type conditioning struct{ dcLow, dcHigh, acSplit [4]uint8 }

var defaultConditioning = conditioning{dcHigh: [4]uint8{1, 1, 1, 1}, acSplit: [4]uint8{5, 5, 5, 5}}

func (c *conditioning) read(body []byte) error {
	for b := range slices.Chunk(body, 2) {
		switch {
		case len(b) == 2 && b[0] < 4:
			c.dcLow[b[0]], c.dcHigh[b[0]] = b[1]&15, b[1]>>4
		case len(b) == 2 && b[0]&^3 == 0x10:
			c.acSplit[b[0]&3] = b[1]
		default:
			return errors.New("an arithmetic conditioning table is malformed")
		}
	}
	return nil
}

// An arithmeticDecoder follows annexes D, F.2.4 and G.2 of T.81, whose tables F.4 and F.5 number the bins.
type arithmeticDecoder struct {
	*scan
	limits *conditioning
	in     bitReader
	// code is the offset into an interval of this width, followed by spare more bits.
	code, width uint32
	spare       int
	dc          [4][64]bin
	ac          [4][256]bin
	even        bin
	garbled     bool
}

func (r *arithmeticDecoder) start(data []byte) {
	*r = arithmeticDecoder{scan: r.scan, limits: r.limits, in: bitReader{data: data}, width: 1 << 16, even: evenBin}
	r.readByte()
	r.readByte()
	r.spare = 0
}

// readByte reads zeros at a marker, since the coder leaves out those that end its data.
func (r *arithmeticDecoder) readByte() {
	b, _ := r.in.nextByte()
	r.code, r.spare = r.code<<8|uint32(b), r.spare+8
}

func (r *arithmeticDecoder) rest() ([]byte, error) {
	if len(r.in.data) < 2 {
		return nil, io.ErrUnexpectedEOF
	}
	return r.in.data, nil
}

func (r *arithmeticDecoder) bit(b *bin) bool {
	for ; r.width < 1<<15; r.width, r.spare = r.width<<1, r.spare-1 {
		if r.spare == 0 {
			r.readByte()
		}
	}
	estimate, likely := estimates[*b>>1], *b&1
	chance := uint32(estimate.chance)
	r.width -= chance
	other := r.width < chance // The larger part of the interval is always the likely bit's.
	if bound := r.width << r.spare; r.code >= bound {
		r.code, r.width, other = r.code-bound, chance, !other
	} else if r.width >= 1<<15 {
		return likely == 1
	}
	if other {
		*b = bin(2*estimate.afterOther) | (likely ^ bin(estimate.swaps))
		return likely == 0
	}
	*b = bin(2*estimate.afterLikely) | likely
	return likely == 1
}

// magnitude reads a number of at least top: its length, and then its lower bits.
func (r *arithmeticDecoder) magnitude(bins []bin, top int32) (n int32) {
	const bitsAfter = 14 // how far the bin of a length's bits is from that of the length
	for ; r.bit(&bins[0]); bins = bins[1:] {
		if top <<= 1; top == 1<<15 {
			r.garbled = true
			return 0
		}
	}
	for n, top = top, top>>1; top > 0; top >>= 1 {
		if r.bit(&bins[bitsAfter]) {
			n |= top
		}
	}
	return n
}

func (r *arithmeticDecoder) decode(p *scanPart, b *block) error {
	switch {
	case r.first > 0:
	case !r.refines:
		p.lastDC += r.difference(p)
		b[0] = int16(p.lastDC << r.shift)
	case r.bit(&r.even):
		b[0] |= 1 << r.shift
	}
	if r.readAC(p, b); r.garbled {
		return errBadCode
	}
	return nil
}

func (r *arithmeticDecoder) difference(p *scanPart) int32 {
	const lengthBins = 20
	bins, sign, n := r.dc[p.dcTable][:], 0, int32(0)
	if !r.bit(&bins[p.context]) {
		p.context = 0
		return 0
	}
	if r.bit(&bins[p.context+1]) {
		sign = 1
	}
	if r.bit(&bins[p.context+2+sign]) {
		n = r.magnitude(bins[lengthBins:], 1)
	}
	switch {
	case n < 1<<r.limits.dcLow[p.dcTable]>>1:
		p.context = 0
	case n >= 1<<r.limits.dcHigh[p.dcTable]:
		p.context = 12 + 4*sign
	default:
		p.context = 4 + 4*sign
	}
	return (n + 1) * int32(1-2*sign)
}

// readAC has three bins for each place: the block ends, the coefficient is not zero, and it is over 1.
func (r *arithmeticDecoder) readAC(p *scanPart, b *block) {
	bins, known := r.ac[p.acTable][:], r.last
	for known > 0 && (!r.refines || b[zigzag[known]] == 0) {
		known--
	}
	mayEnd := true
	for k := max(r.first, 1); k <= r.last; k++ {
		at, c := bins[3*(k-1):], &b[zigzag[k]]
		switch {
		case mayEnd && k > known && r.bit(&at[0]):
			return
		case r.refines && *c != 0:
			if r.bit(&at[2]) {
				*c = awayFromZero(*c, r.shift)
			}
		case r.bit(&at[1]):
			*c = int16(r.coefficient(p, k) << r.shift)
		}
		mayEnd = *c != 0
	}
	r.garbled = r.garbled || !mayEnd
}

// coefficient reads one that is not zero.
func (r *arithmeticDecoder) coefficient(p *scanPart, k int) int32 {
	const lowLengthBins, highLengthBins = 189, 217
	bins, negative, n := r.ac[p.acTable][:], r.bit(&r.even), int32(1)
	if size := &bins[3*k-1]; !r.refines && r.bit(size) {
		switch {
		case !r.bit(size):
			n = 2
		case k <= int(r.limits.acSplit[p.acTable]):
			n += r.magnitude(bins[lowLengthBins:], 2)
		default:
			n += r.magnitude(bins[highLengthBins:], 2)
		}
	}
	if negative {
		return -n
	}
	return n
}
