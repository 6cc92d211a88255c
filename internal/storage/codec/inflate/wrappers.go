package inflate

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
)

const deflateMethod = 8

// Zlib is Deflate for a stream between the header and the checksum of RFC 1950.
func Zlib(dst, src []byte) (int, error) {
	const hasDictionary = 0x20
	if len(src) < 2 {
		return 0, io.ErrUnexpectedEOF
	}
	if src[0]&0x8f != deflateMethod || src[1]&hasDictionary != 0 || binary.BigEndian.Uint16(src)%31 != 0 {
		return 0, errHeader
	}
	n, rest, err := decode(dst, src[2:])
	switch {
	case err != nil:
		return 0, err
	case len(rest) < 4:
		return 0, io.ErrUnexpectedEOF
	case binary.BigEndian.Uint32(rest) != adler(dst[:n]):
		return 0, errChecksum
	}
	return n, nil
}

// Gzip is Deflate for a run of the members of RFC 1952, each a header, a stream,
// and the CRC-32 and the length of what that holds. Zeros may pad a member.
func Gzip(dst, src []byte) (total int, err error) {
	for more := true; more; more = len(src) > 0 {
		if src, err = afterGzipHeader(src); err != nil {
			return 0, err
		}
		n, rest, err := decode(dst[total:], src)
		switch {
		case err != nil:
			return 0, err
		case len(rest) < 8:
			return 0, io.ErrUnexpectedEOF
		case binary.LittleEndian.Uint64(rest) != uint64(n)<<32|uint64(crc32.ChecksumIEEE(dst[total:][:n])):
			return 0, errChecksum
		}
		total, src = total+n, bytes.TrimLeft(rest[8:], "\x00")
	}
	return total, nil
}

// afterGzipHeader skips ten bytes, and the fields that the fourth of them announces.
func afterGzipHeader(src []byte) ([]byte, error) {
	const hasCRC, hasExtra, hasName, hasComment = 2, 4, 8, 16
	end := 10
	if len(src) < end+2 {
		return nil, io.ErrUnexpectedEOF
	}
	if src[0] != 0x1f || src[1] != 0x8b || src[2] != deflateMethod {
		return nil, errHeader
	}
	flags := src[3]
	if flags&hasExtra != 0 {
		end += 2 + int(binary.LittleEndian.Uint16(src[end:]))
	}
	for _, hasText := range [...]byte{hasName, hasComment} {
		if flags&hasText != 0 {
			text, _, _ := bytes.Cut(src[min(end, len(src)):], []byte{0})
			end += len(text) + 1
		}
	}
	if flags&hasCRC != 0 {
		end += 2
	}
	if end > len(src) {
		return nil, io.ErrUnexpectedEOF
	}
	return src[end:], nil
}
