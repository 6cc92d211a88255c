package codec

import "errors"

var errBloscLZ = corrupt("blosclz", errors.New("a run or a match leaves its block"))

// bloscLZ decodes Blosc's own codec, a run of tokens of which the first is a
// literal whatever its top bits say:
//
//	000lllll, l+1 bytes                 literals
//	nnnddddd, [more length], dddddddd   n+2 bytes from d+1 back
//
// Where n is 7, bytes are added to it up to one that is not 255. Where all bits
// of d are set, two big-endian bytes follow that are added to it.
func bloscLZ(dst, src []byte) error {
	const farMatch, wide = 1<<13 - 1, 32
	in, out := 0, 0
	for mask := 31; in < len(src); mask = 255 {
		token := int(src[in]) & mask
		in++
		if token < 32 {
			n := token + 1
			switch {
			case in+wide <= len(src) && out+wide <= len(dst):
				copyWide(dst[out:], src[in:])
			case in+n <= len(src) && out+n <= len(dst):
				copy(dst[out:], src[in:in+n])
			default:
				return errBloscLZ
			}
			in, out = in+n, out+n
			continue
		}
		n := token>>5 + 2
		for more := n == 9; more && in < len(src); in++ {
			n += int(src[in])
			more = src[in] == 255
		}
		if in >= len(src) {
			return errBloscLZ
		}
		back := token&31<<8 | int(src[in])
		if in++; back == farMatch {
			if in+2 > len(src) {
				return errBloscLZ
			}
			back += int(src[in])<<8 | int(src[in+1])
			in += 2
		}
		from := out - back - 1
		switch {
		case from < 0 || n > len(dst)-out:
			return errBloscLZ
		case n <= wide && from+n <= out && out+wide <= len(dst):
			copyWide(dst[out:], dst[from:])
		default:
			Repeat(dst[out:out+n], dst[from:out])
		}
		out += n
	}
	return checkLength("blosclz", out, len(dst))
}

// copyWide copies 32 bytes with no call. What it writes in excess is
// overwritten by the tokens that follow.
func copyWide(dst, src []byte) {
	to, from := (*[32]byte)(dst), (*[32]byte)(src)
	low, high := [16]byte(from[:16]), [16]byte(from[16:])
	*(*[16]byte)(to[:16]), *(*[16]byte)(to[16:]) = low, high
}
