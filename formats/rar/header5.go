package rar

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/arrayfs/arrayfs/formats/internal/solid"
	"github.com/arrayfs/arrayfs/internal/storage/members"
)

// From RAR 5 on a header is a CRC-32 and then varints, and what is in brackets is there only if flagged:
//
//	any    size of the rest, type, flags, [size of the records at its end], [size of the data]
//	main   flags, [number of the volume]
//	file   flags, size, attributes, [4 bytes of time], [CRC-32], compression, system, length and name
//	end    flags
//	record size, type, fields
const (
	typeMain5, typeFile5, typeEncryption5, typeEnd5 = 1, 2, 4, 5

	hasRecords5, hasData5, before5, after5           = 0x01, 0x02, 0x08, 0x10
	mainVolume5, mainNumber5, mainSolid5             = 0x01, 0x02, 0x04
	fileDirectory5, fileTime5, fileCRC5, fileNoSize5 = 0x01, 0x02, 0x04, 0x08
	endMore5, systemUnix5                            = 0x01, 1

	// The parts of the compression field.
	version5, solid5, method5 = 0x10003f, 0x40, 0x380
	minWindow5                = 128 << 10

	recordEncryption, recordTime, recordVersion, recordLink = 1, 3, 4, 5

	// minHeader5 holds the size of any header, which is at most 2 MiB.
	minHeader5 = 7
)

// fields reads those of a header. After a failure it gives zeros.
type fields struct {
	b      []byte
	failed bool
}

func (f *fields) take(n int64) []byte {
	if n < 0 || n > int64(len(f.b)) {
		f.b, f.failed = nil, true
		return nil
	}
	b := f.b[:n:n]
	f.b = f.b[n:]
	return b
}

func (f *fields) number() int64 {
	value, n := binary.Uvarint(f.b)
	if n <= 0 || value > maxSize {
		f.b, f.failed = nil, true
		return 0
	}
	f.b = f.b[n:]
	return int64(value)
}

func (f *fields) numberIf(flag int64) int64 {
	if flag == 0 {
		return 0
	}
	return f.number()
}

// fixed reads a little-endian number of n bytes.
func (f *fields) fixed(n int64) uint64 {
	var b [8]byte
	copy(b[:], f.take(n))
	return le.Uint64(b[:])
}

func (w *walker) header5() (h header, err error) {
	b, err := w.read(minHeader5)
	if err != nil {
		return h, err
	}
	size, n := binary.Uvarint(b[4:])
	if h.size = 4 + int64(n) + int64(size); n <= 0 {
		return h, w.malformed()
	}
	if b, err = w.read(h.size); err != nil {
		return h, err
	}
	f := &fields{b: b[4+n:]}
	typ, flags := f.number(), f.number()
	recordsSize := f.numberIf(flags & hasRecords5)
	h.dataSize = f.numberIf(flags & hasData5)
	own := &fields{b: f.take(int64(len(f.b)) - recordsSize)}
	if f.failed || le.Uint32(b) != crc32.ChecksumIEEE(b[4:]) {
		return h, w.malformed()
	}
	switch typ {
	case typeEncryption5:
		return h, w.encrypted()
	case typeMain5:
		flags := own.number()
		h.kind, h.isVolume, h.number = kindMain, flags&mainVolume5 != 0, own.numberIf(flags&mainNumber5)
	case typeEnd5:
		h.kind, h.more = kindEnd, own.number()&endMore5 != 0
	case typeFile5:
		fileFlags := own.number()
		if fileFlags&fileNoSize5 != 0 {
			return h, unknownSize(w.src)
		}
		h.kind, h.before, h.after, h.file = kindFile, flags&before5 != 0, flags&after5 != 0, parseFile5(fileFlags, own, f)
		h.file.headerCRC = le.Uint32(b)
	}
	if f.failed || own.failed {
		return h, w.malformed()
	}
	return h, nil
}

func parseFile5(flags int64, f, records *fields) (m member) {
	size, mode := f.number(), f.number()
	var seconds, crc uint64
	if flags&fileTime5 != 0 {
		seconds = f.fixed(4)
	}
	if flags&fileCRC5 != 0 {
		crc = f.fixed(4)
	}
	compression, system := f.number(), f.number()
	if system != systemUnix5 {
		mode = 0
	}
	m.name, m.version, m.solid = f.take(f.number()), compression&version5, compression&solid5 != 0
	m.window = minWindow5 << (compression >> 10 & 31)
	m.window += m.window / 32 * (compression >> 15 & 31)
	m.entry = solid.NewEntry(flags&fileDirectory5 != 0, uint32(mode), members.Nanoseconds(int64(seconds), 0))
	for len(records.b) > 0 {
		m.parseRecord(&fields{b: records.take(records.number())})
	}
	if system != systemUnix5 {
		m.target = bytes.ReplaceAll(m.target, []byte(`\`), []byte("/"))
	}
	if e := &m.entry; e.Type != members.Directory && m.link == 0 {
		if e.Size, e.Check = size, uint32(crc); flags&fileCRC5 != 0 {
			e.Method |= solid.HasCRC
		}
		if compression&method5 != 0 {
			e.Method |= solid.Compressed
		}
	}
	return m
}

func (m *member) parseRecord(f *fields) {
	const isUnix, hasModTime, hasOtherTimes, hasNanoseconds = 0x01, 0x02, 0x0c, 0x10
	switch f.number() {
	case recordEncryption:
		m.entry.Method |= solid.Encrypted
	case recordVersion:
		m.isOldVersion = true
	case recordLink:
		m.link, _ = f.number(), f.number()
		m.target = f.take(f.number())
	case recordTime:
		switch flags := f.number(); {
		case flags&hasModTime == 0:
		case flags&isUnix == 0:
			m.entry.ModTime = solid.WindowsTime(f.fixed(8))
		default:
			m.entry.ModTime = members.Nanoseconds(int64(f.fixed(4)), 0)
			if other := flags & hasOtherTimes >> 2; flags&hasNanoseconds != 0 {
				f.take(4 * (other&1 + other>>1))
				m.entry.ModTime += int64(f.fixed(4))
			}
		}
	}
}

// start5 returns the start of a solid archive.
func start5() []byte { return appendHeader5([]byte(magic5), typeMain5, 0, mainSolid5) }

// appendFile5 adds the header of a member with no name, whose data is in one piece.
func appendFile5(b []byte, m *member, stored int64, windowLog int, first bool) []byte {
	compression := m.version | 1<<7 | int64(windowLog-17)<<10
	if !first {
		compression |= solid5
	}
	return appendHeader5(b, typeFile5, hasData5, stored, 0, m.entry.Size, 0, compression, 0, 0)
}

func appendHeader5(b []byte, numbers ...int64) []byte {
	summed := []byte{0}
	for _, n := range numbers {
		summed = binary.AppendUvarint(summed, uint64(n))
	}
	summed[0] = byte(len(summed) - 1)
	return append(le.AppendUint32(b, crc32.ChecksumIEEE(summed)), summed...)
}
