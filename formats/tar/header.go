package tar

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A tar is a run of 512-byte blocks: each member's header, then its data, and at
// the end two blocks of zeros. Numbers are octal text, or big-endian binary if
// their top bit is set. See POSIX's pax and "Tar Internals" in GNU tar's manual.
//
//	offset  size  v7        ustar, pax  GNU                 star
//	0       100   name
//	100     8     mode
//	124     12    size
//	136     12    mtime
//	148     8     chksum
//	156     1     typeflag
//	157     100   linkname
//	257     8               "ustar\0"   "ustar  \0"         "ustar\0"
//	345     155             prefix                          prefix (131)
//	386     96                          4 sparse extents
//	482     1                           isextended
//	483     12                          realsize
//	508     4                                               "tar\0"
const (
	blockSize = 512
	magicAt   = 257
)

type header [blockSize]byte

// The values of typeflag. Any other is a regular file.
const (
	typeHardLink    = '1'
	typeSymlink     = '2'
	typeCharacter   = '3'
	typeBlock       = '4'
	typeDirectory   = '5'
	typeFIFO        = '6'
	typePax         = 'x'
	typePaxGlobal   = 'g'
	typeSolarisPax  = 'X'
	typeSolarisACL  = 'A'
	typeSolarisAttr = 'E'
	typeDumpDir     = 'D'
	typeLongLink    = 'K'
	typeLongName    = 'L'
	typeContinued   = 'M'
	typeRenames     = 'N'
	typeSparse      = 'S'
	typeVolumeLabel = 'V'
)

// hasMagic reports whether b begins as a header of any dialect but v7 does.
func hasMagic(b []byte) bool {
	return len(b) > magicAt && bytes.HasPrefix(b[magicAt:], []byte("ustar"))
}

func (h *header) typeflag() byte   { return h[156] }
func (h *header) linkname() []byte { return untilNUL(h[157:257]) }
func (h *header) isZero() bool     { return *h == header{} }

func (h *header) size() (int64, bool) {
	n, ok := parseNumber(h[124:136])
	return n, ok && n >= 0
}

// A mode or a time that is no number does not keep the content from being read.
func (h *header) perm() uint16 {
	n, ok := parseNumber(h[100:108])
	if !ok {
		return 0o644
	}
	return uint16(n & 0o7777)
}

func (h *header) mtime() int64 {
	n, _ := parseNumber(h[136:148])
	return n
}

func (h *header) appendName(dst []byte) []byte {
	if string(h[magicAt:][:6]) == "ustar\x00" && h[345] != 0 {
		prefix := h[345:500]
		if string(h[508:]) == "tar\x00" {
			prefix = prefix[:131]
		}
		dst = append(append(dst, untilNUL(prefix)...), '/')
	}
	return append(dst, untilNUL(h[:100])...)
}

// hasChecksum reports whether chksum is the sum of the block's bytes, with its
// own taken as spaces. Some old writers summed them as signed.
func (h *header) hasChecksum() bool {
	want, ok := parseNumber(h[148:156])
	if !ok || want == 0 {
		return false
	}
	// Four 16-bit lanes each take 128 bytes, so none overflows. See BenchmarkScan.
	const evenBytes = 0x00ff00ff00ff00ff
	var lanes uint64
	for i := 0; i < blockSize; i += 8 {
		word := binary.LittleEndian.Uint64(h[i:])
		lanes += word&evenBytes + word>>8&evenBytes
	}
	sum := int64(lanes&0xffff + lanes>>16&0xffff + lanes>>32&0xffff + lanes>>48)
	for _, c := range h[148:156] {
		sum += ' ' - int64(c)
	}
	if sum == want {
		return true
	}
	for _, c := range h {
		sum -= int64(c&0x80) << 1
	}
	return sum == want
}

func untilNUL(field []byte) []byte {
	if end := bytes.IndexByte(field, 0); end >= 0 {
		return field[:end]
	}
	return field
}

func parseNumber(field []byte) (int64, bool) {
	if field[0]&0x80 != 0 {
		return parseBinary(field)
	}
	i, n := 0, int64(0)
	for i < len(field) && field[i] == ' ' {
		i++
	}
	for ; i < len(field) && field[i]&^7 == '0'; i++ {
		n = n<<3 | int64(field[i]&7)
	}
	for i < len(field) && field[i] == ' ' {
		i++
	}
	if i < len(field) && field[i] != 0 {
		return 0, false
	}
	return n, true
}

// parseBinary reads two's complement, in all the field's bits but the first.
func parseBinary(field []byte) (int64, bool) {
	n := int64(int8(field[0]<<1) >> 1)
	for _, c := range field[1:] {
		if n > math.MaxInt64>>8 || n < math.MinInt64>>8 {
			return 0, false
		}
		n = n<<8 | int64(c)
	}
	return n, true
}

func wholeBlocks(n int64) int64 { return (n + blockSize - 1) &^ (blockSize - 1) }
