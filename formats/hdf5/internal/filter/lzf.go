package filter

import "github.com/arrayfs/arrayfs/internal/fault"

var errLZF = fault.Damagedf("lzf: the data is cut short or points outside the chunk")

// LZF is a series of:
//
//	000LLLLL                     then L+1 literal bytes
//	LLLDDDDD DDDDDDDD            copy L+2 bytes from D+1 back
//	111DDDDD LLLLLLLL DDDDDDDD   copy L+9 bytes from D+1 back
func unlzf(_ Filter, src []byte, out *output) ([]byte, error) {
	dst, err := out.take(out.most())
	if err != nil {
		return nil, err
	}
	at := 0
	for len(src) > 1 {
		n, low := int(src[0]>>5), int(src[0]&0x1f)
		if src = src[1:]; n == 0 {
			if n = low + 1; n > len(src) || n > len(dst)-at {
				return nil, errLZF
			}
			copyShort(dst[at:], src, n)
			at, src = at+n, src[n:]
			continue
		}
		if n == 7 {
			n, src = n+int(src[0]), src[1:]
		}
		if len(src) == 0 {
			return nil, errLZF
		}
		from, end := at-(low<<8|int(src[0]))-1, at+n+2
		if src = src[1:]; from < 0 || end > len(dst) {
			return nil, errLZF
		}
		if n+2 <= at-from {
			copyShort(dst[at:], dst[from:], n+2)
			at = end
		}
		for at < end { // A copy may overlap itself, and then repeats.
			at += copy(dst[at:end], dst[from:at])
		}
	}
	if len(src) > 0 {
		return nil, errLZF
	}
	return dst[:at], nil
}

// copyShort copies n bytes, and may overwrite more of dst: most runs are a few
// bytes, and one move of a fixed size costs less than a call.
func copyShort(dst, src []byte, n int) {
	if n <= 16 && len(dst) >= 16 && len(src) >= 16 {
		run := [16]byte(src)
		*(*[16]byte)(dst) = run
	} else {
		copy(dst, src[:n])
	}
}
