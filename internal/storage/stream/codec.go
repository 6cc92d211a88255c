// Package stream gives random access to the content of a compressed stream.
//
// Start at Pool.Open. The first pass over a stream notes seek points, at which
// a decoder can start; they are saved as an index. Everything but the readers
// that NewReader returns is safe for concurrent use.
package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"path"
	"strings"
)

// A Codec is a format of compressed streams.
type Codec int

// The codecs. Deflate is raw, and LZMA has the short header that zip gives it.
const (
	Gzip Codec = iota + 1
	Zlib
	Deflate
	Zstd
	XZ
	LZMA
	Bzip2
	LZ4
	// These two need a Coder.
	SevenZip
	RAR
)

var codecNames = [...]string{"", "gzip", "zlib", "deflate", "zstd", "xz", "lzma", "bzip2", "lz4", "7z", "rar"}

func (c Codec) String() string { return codecNames[c] }

// extensions gives the codec that an ending names, and the ending it stands for.
var extensions = map[string]struct {
	codec Codec
	inner string
}{
	".gz": {Gzip, ""}, ".gzip": {Gzip, ""}, ".bgz": {Gzip, ""}, ".tgz": {Gzip, ".tar"},
	".zz": {Zlib, ""}, ".zlib": {Zlib, ""},
	".zst": {Zstd, ""}, ".zstd": {Zstd, ""}, ".pzstd": {Zstd, ""}, ".tzst": {Zstd, ".tar"},
	".xz": {XZ, ""}, ".txz": {XZ, ".tar"},
	".bz2": {Bzip2, ""}, ".tbz": {Bzip2, ".tar"}, ".tbz2": {Bzip2, ".tar"},
	".lz4": {LZ4, ""}, ".tlz4": {LZ4, ".tar"},
}

// ByExtension returns the codec that a name's ending stands for, in any letter
// case, and the name of the content: "a.tar" for both "a.tar.gz" and "a.tgz".
func ByExtension(name string) (c Codec, stem string, ok bool) {
	ext := path.Ext(name)
	known, ok := extensions[strings.ToLower(ext)]
	if !ok {
		return 0, name, false
	}
	return known.codec, strings.TrimSuffix(name, ext) + known.inner, true
}

// Detect recognises a stream by its first bytes, of which it needs 10 or more.
// The magics of gzip and zlib are short, so ask formats with a checksum first.
func Detect(head []byte) (Codec, bool) {
	if len(head) < 4 {
		return 0, false
	}
	switch magic := binary.LittleEndian.Uint32(head); {
	case isGzipHeader(head):
		return Gzip, true
	case magic == zstdMagic:
		return Zstd, true
	case magic == lz4Magic || magic == lz4LegacyMagic:
		return LZ4, true
	case isSkippable(magic) && len(head) >= 8:
		return afterSkippable(head), true
	case bytes.HasPrefix(head, []byte(xzMagic)):
		return XZ, true
	case isBzip2Header(head) && len(head) >= 10 && isBzip2Marker(binary.BigEndian.Uint64(head[2:])):
		return Bzip2, true
	case isZlibHeader(head) && beginsWell(Zlib, head):
		return Zlib, true
	}
	return 0, false
}

// afterSkippable tells apart the two codecs that share skippable frames.
func afterSkippable(head []byte) Codec {
	if next := 8 + int64(binary.LittleEndian.Uint32(head[4:])); next < int64(len(head)) {
		if c, _ := Detect(head[next:]); c == LZ4 {
			return LZ4
		}
	}
	return Zstd
}

// beginsWell reports whether head decodes to something, or to a proper end.
func beginsWell(c Codec, head []byte) bool {
	d := newDecoder(c, bytes.NewReader(head), point{}, -1)
	defer d.close()
	n, err := io.CopyN(io.Discard, d, blockSize)
	return err == nil || errors.Is(err, io.EOF) || n > 0 && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errChecksum))
}
