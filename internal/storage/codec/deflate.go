package codec

import (
	"errors"
	"slices"

	"github.com/arrayfs/arrayfs/internal/storage/codec/inflate"
)

// MaxDeflateRatio is the most that deflate can expand.
const MaxDeflateRatio = 1032

// Deflate decodes a raw deflate stream.
func Deflate(dst, src []byte) error { return rawDeflate.fill(dst, src) }

// Zlib decodes a zlib stream and checks its checksum.
func Zlib(dst, src []byte) error { return zlibDeflate.fill(dst, src) }

// Gzip decodes gzip members and checks their checksums.
func Gzip(dst, src []byte) error { return gzipDeflate.fill(dst, src) }

// AppendZlib is Zlib for at most limit bytes, which it appends to dst.
func AppendZlib(dst, src []byte, limit int) ([]byte, error) {
	return zlibDeflate.append(dst, src, limit)
}

// AppendGzip is Gzip for at most limit bytes, which it appends to dst.
func AppendGzip(dst, src []byte, limit int) ([]byte, error) {
	return gzipDeflate.append(dst, src, limit)
}

// A wrapping is deflate with or without a header and a checksum.
type wrapping struct {
	name   string
	decode func(dst, src []byte) (int, error)
}

var (
	rawDeflate  = wrapping{"deflate", inflate.Deflate}
	zlibDeflate = wrapping{"zlib", inflate.Zlib}
	gzipDeflate = wrapping{"gzip", inflate.Gzip}
)

func (w wrapping) fill(dst, src []byte) error {
	n, err := w.decode(dst, src)
	if errors.Is(err, inflate.ErrTooLong) {
		return tooLong(w.name, len(dst))
	} else if err != nil {
		return corrupt(w.name, err)
	}
	return checkLength(w.name, n, len(dst))
}

// append starts over with more room until the output fits.
func (w wrapping) append(dst, src []byte, limit int) ([]byte, error) {
	const growth = 4
	for room := max(growth*len(src), cap(dst)-len(dst), 512); ; room *= growth {
		room = min(room, limit)
		dst = slices.Grow(dst, room)
		n, err := w.decode(dst[len(dst):][:room], src)
		switch {
		case err == nil:
			return dst[:len(dst)+n], nil
		case !errors.Is(err, inflate.ErrTooLong):
			return nil, corrupt(w.name, err)
		case room == limit:
			return nil, pastLimit(w.name, limit)
		}
	}
}
