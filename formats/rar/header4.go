package rar

import (
	"bytes"
	"hash/crc32"
	"time"
	"unicode/utf16"

	"github.com/arrayfs/arrayfs/formats/internal/solid"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Up to RAR 4 a header is so, little-endian:
//
//	any header                     a file's goes on
//	0 2 low half of the CRC-32     11 4 size        25 1 method
//	2 1 type                       15 1 system      26 2 length of the name
//	3 2 flags                      16 4 CRC-32      28 4 attributes
//	5 2 the header's size          20 4 DOS time    32 8 high halves of both sizes, if flagged
//	7 4 the data's, if flagged     24 1 version     then the name, a salt, and finer times
const (
	shortSize4, mainSize4, fileSize4 = 7, 13, 32

	typeMain4, typeFile4, typeService4, typeEnd4 = 0x73, 0x74, 0x7a, 0x7b

	hasData4                                                = 0x8000
	mainVolume4, mainComment4, mainSolid4, mainEncrypted4   = 0x01, 0x02, 0x08, 0x80
	fileBefore4, fileAfter4, fileEncrypted4, fileComment4   = 0x01, 0x02, 0x04, 0x08
	fileSolid4, fileWindow4, fileLarge4, fileUnicode4       = 0x10, 0xe0, 0x100, 0x200
	fileSalt4, fileVersion4, fileTimes4                     = 0x400, 0x800, 0x1000
	endMore4, systemUnix4, methodStored4, minWindow4, rar29 = 0x01, 3, 0x30, 64 << 10, 29
)

func (w *walker) header4() (h header, err error) {
	b, err := w.read(shortSize4)
	if err != nil {
		return h, err
	}
	typ, flags := b[2], le.Uint16(b[3:])
	if h.size = int64(le.Uint16(b[5:])); h.size < shortSize4 || flags&hasData4 != 0 && h.size < shortSize4+4 {
		return h, w.malformed()
	}
	if b, err = w.read(h.size); err != nil {
		return h, err
	}
	if flags&hasData4 != 0 {
		h.dataSize = int64(le.Uint32(b[7:]))
	}
	// RAR 2 leaves a comment inside a header out of its checksum.
	summed, nameAt := len(b), fileSize4
	if typ == typeFile4 || typ == typeService4 {
		if flags&fileLarge4 != 0 {
			nameAt += 8
		}
		if len(b) < nameAt || len(b) < nameAt+int(le.Uint16(b[26:])) {
			return h, w.malformed()
		}
		if h.dataSize = int64(le.Uint32(b[7:])); flags&fileLarge4 != 0 {
			h.dataSize |= int64(le.Uint32(b[32:])) << 32
		}
		if flags&fileComment4 != 0 {
			summed = nameAt + int(le.Uint16(b[26:]))
		}
	} else if typ == typeMain4 && flags&mainComment4 != 0 {
		summed = min(summed, mainSize4)
	}
	sum := crc32.ChecksumIEEE(b[2:summed])
	// Nor do its signatures and old services have one to rely on.
	if unsummed := typ >= 0x75 && typ <= 0x79; uint16(sum) != le.Uint16(b) && !unsummed || h.dataSize < 0 || h.dataSize > maxSize {
		return h, w.malformed()
	}
	switch typ {
	case typeMain4:
		if h.kind, h.isVolume = kindMain, flags&mainVolume4 != 0; flags&mainEncrypted4 != 0 {
			return h, w.encrypted()
		}
	case typeEnd4:
		h.kind, h.more = kindEnd, flags&endMore4 != 0
	case typeFile4:
		h.kind, h.before, h.after = kindFile, flags&fileBefore4 != 0, flags&fileAfter4 != 0
		h.file = parseFile4(b, nameAt)
		h.file.headerCRC = sum
		w.sawMember, w.sawLater = true, w.sawLater || h.file.version >= rar29 || flags&fileTimes4 != 0
		if size := h.file.entry.Size; size < 0 || size > maxSize {
			return h, unknownSize(w.src)
		}
	}
	return h, nil
}

func unknownSize(src source.Source) error {
	return source.Unsupportedf(src, "a member does not state its size, as when it was packed from a pipe; extract it with unrar")
}

func parseFile4(b []byte, nameAt int) member {
	flags, nameEnd := le.Uint16(b[3:]), nameAt+int(le.Uint16(b[26:]))
	m := member{
		name: b[nameAt:nameEnd], solid: flags&fileSolid4 != 0, isOldVersion: flags&fileVersion4 != 0,
		version: int64(b[24]), window: minWindow4 << (flags & fileWindow4 >> 5),
	}
	if flags&fileUnicode4 != 0 {
		m.name = decodeName(m.name)
	}
	m.name = bytes.ReplaceAll(m.name, []byte(`\`), []byte("/"))
	var mode uint32
	if b[15] == systemUnix4 {
		mode = le.Uint32(b[28:])
	}
	rest := b[nameEnd:]
	if flags&fileSalt4 != 0 {
		rest = rest[min(8, len(rest)):]
	}
	if flags&fileTimes4 == 0 {
		rest = nil
	}
	isDir := flags&fileWindow4 == fileWindow4
	e := solid.NewEntry(isDir, mode, modTime4(le.Uint32(b[20:]), rest))
	if !isDir {
		e.Size, e.Check, e.Method = int64(le.Uint32(b[11:])), le.Uint32(b[16:]), solid.HasCRC
		if flags&fileLarge4 != 0 {
			e.Size |= int64(le.Uint32(b[36:])) << 32
		}
		if b[25] != methodStored4 {
			e.Method |= solid.Compressed
		}
		if flags&fileEncrypted4 != 0 {
			e.Method |= solid.Encrypted
		}
	}
	m.entry = e
	return m
}

// modTime4 takes a DOS time as UTC. The top 4 bits of the finer times say whether there is more to it,
// whether a second is added, and how many high bytes of a 3-byte count of 100 ns follow.
func modTime4(dos uint32, finer []byte) int64 {
	d, t := int(dos>>16), int(dos&0xffff)
	nanos := time.Date(1980+d>>9, time.Month(max(d>>5&15, 1)), max(d&31, 1), t>>11, t>>5&63, 2*(t&31), 0, time.UTC).UnixNano()
	if len(finer) < 2 || finer[1]&0x80 == 0 {
		return nanos
	}
	var ticks [4]byte
	copy(ticks[3-finer[1]>>4&3:3], finer[2:])
	return nanos + int64(finer[1]>>6&1)*1e9 + int64(le.Uint32(ticks[:]))*100
}

// decodeName reads a name in a code page, a zero, and then how its UTF-16 differs from that.
// Without the zero it is UTF-8.
func decodeName(b []byte) []byte {
	plain, coded, found := bytes.Cut(b, []byte{0})
	if !found || len(coded) == 0 {
		return plain
	}
	next := func() (unit uint16) {
		if len(coded) > 0 {
			unit, coded = uint16(coded[0]), coded[1:]
		}
		return unit
	}
	var units []uint16
	var steps uint16
	high := next() << 8
	for i := 0; len(coded) > 0; i++ {
		if i%4 == 0 {
			steps = next()
		}
		switch first := next(); steps >> (6 - 2*(i%4)) & 3 {
		case 0:
			units = append(units, first)
		case 1:
			units = append(units, high|first)
		case 2:
			units = append(units, next()<<8|first)
		case 3: // A run of the plain name, perhaps shifted.
			var shift, page uint16
			if first&0x80 != 0 {
				shift, page = next(), high
			}
			for n := first&0x7f + 2; n > 0 && len(units) < len(plain); n-- {
				units = append(units, page|(uint16(plain[len(units)])+shift)&0xff)
			}
		}
	}
	name, _, _ := bytes.Cut([]byte(string(utf16.Decode(units))), []byte{0})
	return name
}

// start4 returns the start of a solid archive.
func start4() []byte {
	return appendHeader4([]byte(magic4), typeMain4, mainSolid4, make([]byte, mainSize4-shortSize4))
}

// appendFile4 adds the header of a member with no name, whose data is in one piece.
func appendFile4(b []byte, m *member, stored int64, windowLog int, first bool) []byte {
	flags := uint16(hasData4 | fileLarge4 | min(windowLog-16, 6)<<5)
	if !first {
		flags |= fileSolid4
	}
	fields := make([]byte, fileSize4+8)
	le.PutUint32(fields[7:], uint32(stored))
	le.PutUint32(fields[11:], uint32(m.entry.Size))
	fields[24], fields[25] = byte(m.version), methodStored4+1
	le.PutUint32(fields[32:], uint32(stored>>32))
	le.PutUint32(fields[36:], uint32(m.entry.Size>>32))
	return appendHeader4(b, typeFile4, flags, fields[shortSize4:])
}

func appendHeader4(b []byte, typ byte, flags uint16, fields []byte) []byte {
	summed := append(le.AppendUint16(le.AppendUint16([]byte{typ}, flags), uint16(shortSize4+len(fields))), fields...)
	return append(le.AppendUint16(b, uint16(crc32.ChecksumIEEE(summed))), summed...)
}
