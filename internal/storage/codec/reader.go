package codec

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/ulikunitz/xz/lzma"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// Bzip2 decodes bzip2 streams and checks their checksums.
func Bzip2(dst, src []byte) error { return bzip2Stream.fill(dst, src) }

// XZ decodes xz streams and checks their checksums.
func XZ(dst, src []byte) error { return xzStream.fill(dst, src) }

// LZMA decodes a stream in the old .lzma container.
func LZMA(dst, src []byte) error { return lzmaStream.fill(dst, src) }

// AppendBzip2 is Bzip2 for at most limit bytes, which it appends to dst.
func AppendBzip2(dst, src []byte, limit int) ([]byte, error) {
	return bzip2Stream.append(dst, src, limit)
}

// AppendXZ is XZ for at most limit bytes, which it appends to dst.
func AppendXZ(dst, src []byte, limit int) ([]byte, error) {
	return xzStream.append(dst, src, limit)
}

// AppendLZMA is LZMA for at most limit bytes, which it appends to dst.
func AppendLZMA(dst, src []byte, limit int) ([]byte, error) {
	return lzmaStream.append(dst, src, limit)
}

// maxWindow bounds the history that the header of a .lzma or zstd stream may ask for.
const maxWindow = 256 << 20

// A readerCodec is a codec that decodes through an io.Reader.
type readerCodec struct {
	name string
	// open starts on in. old is what an earlier call returned, or nil.
	open     func(old io.Reader, in *bytes.Reader) (io.Reader, error)
	sessions sync.Pool
}

type session struct {
	in    bytes.Reader
	out   io.Reader
	probe [1]byte
}

var (
	bzip2Stream = readerCodec{name: "bzip2", open: func(_ io.Reader, in *bytes.Reader) (io.Reader, error) {
		return bzip2.NewReader(in), nil
	}}
	xzStream = readerCodec{name: "xz", open: func(_ io.Reader, in *bytes.Reader) (io.Reader, error) {
		return stream.NewReader(stream.XZ, in), nil
	}}
	lzmaStream = readerCodec{name: "lzma", open: func(_ io.Reader, in *bytes.Reader) (io.Reader, error) {
		return lzma.ReaderConfig{DictCap: maxWindow}.NewReader(in)
	}}
)

// failure gives err a kind, unless it has one.
func (s *readerCodec) failure(err error) error {
	if errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrUnsupported) {
		return err
	}
	return corrupt(s.name, err)
}

func (s *readerCodec) start(src []byte) (_ *session, err error) {
	r, ok := s.sessions.Get().(*session)
	if !ok {
		r = new(session)
	}
	r.in.Reset(src)
	if r.out, err = s.open(r.out, &r.in); err != nil {
		return nil, s.failure(err)
	}
	return r, nil
}

// finish keeps a session that ended well for the next call.
func (s *readerCodec) finish(r *session) {
	r.in.Reset(nil)
	s.sessions.Put(r)
}

// read fills p, and is short only at the stream's proper end. io.ReadFull would
// not tell that from a stream that is cut.
func (r *session) read(p []byte) (n int, ended bool, err error) {
	for n < len(p) && err == nil {
		var got int
		got, err = r.out.Read(p[n:])
		n += got
	}
	if errors.Is(err, io.EOF) {
		return n, true, nil
	}
	return n, false, err
}

func (s *readerCodec) fill(dst, src []byte) error {
	r, err := s.start(src)
	if err != nil {
		return err
	}
	n, ended, err := r.read(dst)
	surplus := 0
	if err == nil && !ended { // The checksum is read with the end.
		surplus, _, err = r.read(r.probe[:])
	}
	if err != nil {
		return s.failure(err)
	}
	if surplus > 0 {
		return tooLong(s.name, len(dst))
	}
	s.finish(r)
	return checkLength(s.name, n, len(dst))
}

func (s *readerCodec) append(dst, src []byte, limit int) ([]byte, error) {
	r, err := s.start(src)
	if err != nil {
		return nil, err
	}
	for total, ended := 0, false; !ended; {
		step := min(max(total, 2*len(src), 512)-1, limit-total) + 1
		dst = slices.Grow(dst, step)
		var n int
		if n, ended, err = r.read(dst[len(dst):][:step]); err != nil {
			return nil, s.failure(err)
		}
		if dst, total = dst[:len(dst)+n], total+n; total > limit {
			return nil, pastLimit(s.name, limit)
		}
	}
	s.finish(r)
	return dst, nil
}
