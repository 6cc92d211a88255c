package filter

import "github.com/arrayfs/arrayfs/internal/fault"

var errBits = fault.Damagedf("its packed bits end too soon")

// A bitReader takes numbers from data, highest bit first. Past the end it
// gives zeros.
type bitReader struct {
	data []byte
	at   int // in bits
}

func (r *bitReader) read(width int) (n uint64) {
	for width > 0 {
		var b byte
		if r.at/8 < len(r.data) {
			b = r.data[r.at/8] << (r.at % 8)
		}
		take := min(width, 8-r.at%8)
		n = n<<take | uint64(b>>(8-take))
		r.at, width = r.at+take, width-take
	}
	return n
}

// err fails if more was read than there is.
func (r *bitReader) err() error {
	if r.at > 8*len(r.data) {
		return errBits
	}
	return nil
}

// putWord writes the low bytes of n to all of dst.
func putWord(dst []byte, n uint64, big bool) {
	for i := range dst {
		if big {
			i = len(dst) - 1 - i
		}
		dst[i], n = byte(n), n>>8
	}
}
