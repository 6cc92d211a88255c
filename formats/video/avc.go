package video

import (
	"bytes"
	"math/bits"
)

// An avcCoding is what the parameters of an H.264 track say, if its frames are progressive, 4:2:0 and of 8 bits.
type avcCoding struct {
	// sps is the sequence parameter set, as a NAL unit.
	sps           []byte
	width, height int64
	// inOrder is set if frames must be shown in the order of their decoding.
	inOrder bool
}

// The types of NAL units.
const nalSlice, nalIDR, nalSPS = 1, 5, 7

// parseAVC reads the box avcC (ISO/IEC 14496-15). It is a version (1), a profile (3), the size of a unit's length
// less 1 (low 2 bits of 1), the number of sets (low 5 bits of 1), and each set after its length (2).
func parseAVC(avcC box) (c avcCoding, ok bool) {
	size := avcC.number(6, 2)
	if avcC.number(0, 1) != 1 || size < 4 || size > int64(len(avcC)-8) || avcC[4]&3 != 3 || avcC[5]&31 != 1 || avcC[8]&31 != nalSPS {
		return c, false
	}
	c.sps = avcC[8:][:size]
	return c, c.parseSPS()
}

// parseSPS follows section 7.3.2.1.1 of H.264 as far as the crop.
func (c *avcCoding) parseSPS() bool {
	const baseline, main, high = 66, 77, 100
	r := bitReader{data: bytes.ReplaceAll(c.sps[4:], []byte{0, 0, 3}, []byte{0, 0})}
	r.golomb() // its number
	switch c.sps[1] {
	case baseline, main:
	case high:
		chroma, extraLumaBits, extraChromaBits, _, hasMatrices := r.golomb(), r.golomb(), r.golomb(), r.bit(), r.bit()
		if chroma != 1 || extraLumaBits != 0 || extraChromaBits != 0 || hasMatrices == 1 {
			return false
		}
	default:
		return false
	}
	r.golomb() // the bits of a frame's number
	switch orderType := r.golomb(); orderType {
	case 0:
		r.golomb() // the bits of a picture's order
	case 2:
		c.inOrder = true
	default:
		return false
	}
	r.golomb() // reference frames
	r.bit()    // gaps in their numbers
	c.width, c.height = 16*(r.golomb()+1), 16*(r.golomb()+1)
	progressive, _, cropped := r.bit(), r.bit(), r.bit()
	if cropped == 1 {
		left, right, top, bottom := r.golomb(), r.golomb(), r.golomb(), r.golomb()
		if c.width, c.height = c.width-2*right, c.height-2*bottom; left != 0 || top != 0 {
			return false
		}
	}
	return progressive == 1 && r.at <= 8*len(r.data) && c.width > 0 && c.height > 0
}

// startsWith reports whether the first packet holds a picture that needs no other, under these parameters.
func (c *avcCoding) startsWith(packet box) bool {
	for len(packet) > 4 {
		unit := packet[4:][:min(packet.number(0, 4), int64(len(packet)-4))]
		switch {
		case len(unit) == 0, unit[0]&31 == nalSPS && !bytes.Equal(unit, c.sps):
			return false
		case unit[0]&31 >= nalSlice && unit[0]&31 <= nalIDR:
			return unit[0]&31 == nalIDR
		}
		packet = packet[4+len(unit):]
	}
	return false
}

// A bitReader gives the highest bit first, and ones past the end.
type bitReader struct {
	data []byte
	at   int
}

func (r *bitReader) bit() int64 {
	at := r.at
	if r.at++; at >= 8*len(r.data) {
		return 1
	}
	return int64(bits.RotateLeft8(r.data[at/8], at%8+1) & 1)
}

// golomb reads an Exp-Golomb code: some zeros, and then the number plus 1, in one bit more.
func (r *bitReader) golomb() int64 {
	zeros, n := 0, int64(1)
	for zeros < 32 && r.bit() == 0 {
		zeros++
	}
	for range zeros {
		n = n<<1 | r.bit()
	}
	return n - 1
}
