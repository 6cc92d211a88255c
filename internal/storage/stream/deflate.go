package stream

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"
	"unsafe"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/codec/inflate"
)

// A gzip file (RFC 1952) is a run of members, perhaps followed by zeros:
//
//	1f 8b 08, flags, 6 bytes of no use here
//	by flag: a 2-byte length and extra data; a name; a comment; a 2-byte CRC
//	deflate blocks (RFC 1951)
//	CRC-32 and length of the content, 4 bytes each, little-endian
//
// zlib (RFC 1950) has 2 bytes before the blocks, and a big-endian Adler-32 after.
const (
	gzipHasCRC     = 1 << 1
	gzipHasExtra   = 1 << 2
	gzipHasName    = 1 << 3
	gzipHasComment = 1 << 4
	gzipReserved   = 0xe0

	zlibHasDictionary = 1 << 5
)

func isGzipHeader(b []byte) bool {
	return b[0] == 0x1f && b[1] == 0x8b && b[2] == 8 && b[3]&gzipReserved == 0
}

func isZlibHeader(b []byte) bool {
	return b[0]&0x0f == 8 && b[0]>>4 <= 7 && binary.BigEndian.Uint16(b)%31 == 0
}

// deflateFraming has a member for its unit, and seek points between any blocks.
// Their state is a memberState and the window.
type deflateFraming struct {
	d        *decoder
	inflater inflate.Reader
	member   memberState
	ended    bool
}

type memberState struct {
	Start int64  // of the member's content
	Sum   uint32 // of its content so far
}

func (f *deflateFraming) next(d *decoder) (io.Reader, error) {
	f.d, d.memory = d, int64(unsafe.Sizeof(*f))
	var window []byte
	var skip uint
	if state := d.resume(); len(state) > 0 {
		n, err := binary.Decode(state, binary.LittleEndian, &f.member)
		if err != nil {
			return nil, errState
		}
		if window, err = unpackWindow(state[n:]); err != nil {
			return nil, err
		}
		skip = uint(d.start.bit % 8)
	} else if err := f.beginMember(); err != nil {
		return nil, err
	}
	if d.codec != Deflate {
		d.unchecked = f.member.Start
	}
	f.inflater.Reset(d.in, skip, window)
	return f, nil
}

func (f *deflateFraming) beginMember() error {
	d := f.d
	f.member = memberState{Start: d.out}
	if d.codec == Deflate {
		if f.ended {
			return io.EOF
		}
		return nil
	}
	if err := d.more(true); err != nil {
		return err
	}
	d.mark(d.out, d.offset()*8, nil)
	if d.codec == Gzip {
		return skipGzipHeader(d)
	}
	f.member.Sum = 1
	header, err := d.take(2)
	switch {
	case err != nil:
		return err
	case !isZlibHeader(header):
		return errMagic
	case header[1]&zlibHasDictionary != 0:
		return fault.Unsupportedf("the zlib stream needs a preset dictionary; recompress it without one")
	}
	return nil
}

func skipGzipHeader(d *decoder) error {
	header, err := d.take(10)
	if err != nil {
		return err
	}
	if !isGzipHeader(header) {
		return errMagic
	}
	flags := header[3]
	if flags&gzipHasExtra != 0 {
		if header, err = d.take(2); err == nil {
			_, err = d.take(int(binary.LittleEndian.Uint16(header)))
		}
	}
	for _, text := range []byte{gzipHasName, gzipHasComment} {
		for more := flags&text != 0 && err == nil; more; more = errors.Is(err, bufio.ErrBufferFull) {
			_, err = d.in.ReadSlice(0)
		}
	}
	if flags&gzipHasCRC != 0 && err == nil {
		_, err = d.take(2)
	}
	return unexpected(err)
}

// sum returns the member's checksum as it would be after p.
func (f *deflateFraming) sum(p []byte) uint32 {
	switch f.d.codec {
	case Gzip:
		return crc32.Update(f.member.Sum, crc32.IEEETable, p)
	case Zlib:
		return joinAdler(f.member.Sum, adler32.Checksum(p), len(p))
	}
	return 0
}

// joinAdler returns the Adler-32 of two pieces from theirs; the second has n bytes.
func joinAdler(first, second uint32, n int) uint32 {
	const modulus = 65521
	carried := uint64(first&0xffff) + modulus - 1
	low := (carried + uint64(second&0xffff)) % modulus
	high := (uint64(first>>16) + uint64(second>>16) + uint64(n)*carried) % modulus
	return uint32(high<<16 | low)
}

func (f *deflateFraming) Read(p []byte) (int, error) {
	if unused, window, ok := f.inflater.Boundary(); ok {
		f.d.mark(f.d.out, f.d.offset()*8-int64(unused), func() []byte {
			state, _ := binary.Append(nil, binary.LittleEndian, f.member)
			return appendWindow(state, window)
		})
	}
	n, err := f.inflater.Read(p)
	f.member.Sum = f.sum(p[:n])
	length := f.d.out + int64(n) - f.member.Start
	if errors.Is(err, io.EOF) {
		f.ended = true
		err = cmp.Or(f.checkTrailer(length), io.EOF)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) && f.overranTrailer(length) {
		err = errors.New("its last block runs past its end")
	}
	return n, err
}

// overranTrailer tells corruption in a gzip file's last block from a cut, which
// also makes the input run out: the file still ends in about the right length.
func (f *deflateFraming) overranTrailer(length int64) bool {
	miss := int64(int32(f.d.raw.tail - uint32(length)))
	return f.d.codec == Gzip && f.d.raw.err == nil && -miss < min(length/4, maxHistory) && miss < maxHistory
}

func (f *deflateFraming) checkTrailer(length int64) error {
	var want []byte
	switch f.d.codec {
	case Gzip:
		want = binary.LittleEndian.AppendUint64(nil, uint64(length)<<32|uint64(f.member.Sum))
	case Zlib:
		want = binary.BigEndian.AppendUint32(nil, f.member.Sum)
	}
	return f.d.expect(want, errChecksum)
}
