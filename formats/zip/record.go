package zip

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"iter"
	"math"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Each member's data follows a local header:
//
//	offset  size  field
//	0       4     "PK\3\4"
//	6       2     flags
//	8       2     method
//	10      4     DOS time and date
//	14      4     CRC-32
//	18      4     compressed size
//	22      4     size
//	26      2     name length
//	28      2     extra length
//	30            name, extra
const localMagic, localSize = "PK\x03\x04", 30

const (
	flagEncrypted  = 1 << 0
	flagDescriptor = 1 << 3 // the CRC and the sizes follow the data
	flagUTF8       = 1 << 11

	// The tags of extra fields.
	tagZip64       = 0x0001
	tagNTFS        = 0x000a
	tagTimestamp   = 0x5455
	tagUnicodePath = 0x7075

	systemUnix, systemMacOS = 3, 19
	unixType, unixSymlink   = 0o170000, 0o120000

	// maxSize keeps sums of offsets and sizes from overflowing.
	maxSize = 1 << 60
)

// A record is what a central or a local header says of a member.
type record struct {
	flags, method        uint16
	dosTime, crc         uint32
	offset, stored, size int64
	mode                 uint32 // a Unix mode, or 0
	name, extra          []byte
	cut                  bool
}

// parseShared reads the fields that both headers have, from the flags on.
func (r *record) parseShared(b, variable []byte, offset int64) bool {
	nameSize, extraSize := int(le.Uint16(b[20:])), int(le.Uint16(b[22:]))
	*r = record{
		flags: le.Uint16(b), method: le.Uint16(b[2:]), dosTime: le.Uint32(b[4:]), crc: le.Uint32(b[8:]),
		stored: int64(le.Uint32(b[12:])), size: int64(le.Uint32(b[16:])), offset: offset,
		name: variable[:nameSize], extra: variable[nameSize:][:extraSize],
	}
	wide := r.field(tagZip64)
	for _, n := range [...]*int64{&r.size, &r.stored, &r.offset} {
		if *n == math.MaxUint32 && len(wide) >= 8 {
			if *n, wide = int64(le.Uint64(wide)), wide[8:]; *n < 0 || *n > maxSize {
				return false
			}
		}
	}
	return true
}

func (r *record) clone() *record {
	clone := *r
	clone.name, clone.extra = bytes.Clone(r.name), bytes.Clone(r.extra)
	return &clone
}

func (r *record) parseCentral(b []byte) bool {
	ok := r.parseShared(b[8:], b[centralSize:], int64(le.Uint32(b[42:])))
	if b[5] == systemUnix || b[5] == systemMacOS {
		r.mode = le.Uint32(b[38:]) >> 16
	}
	return ok
}

// fields splits tagged fields, and stops at one that is not whole.
func fields(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(b) >= 4 {
			end := 4 + int(le.Uint16(b[2:]))
			if end > len(b) || !yield(le.Uint16(b), b[4:end]) {
				return
			}
			b = b[end:]
		}
	}
}

func (r *record) field(want uint16) []byte {
	for tag, data := range fields(r.extra) {
		if tag == want {
			return data
		}
	}
	return nil
}

// path returns the name as UTF-8. macOS and Info-ZIP write that without saying so.
func (r *record) path() []byte {
	name := r.name
	switch unicode := r.field(tagUnicodePath); {
	case r.flags&flagUTF8 != 0:
	case len(unicode) > 5 && unicode[0] == 1 && le.Uint32(unicode[1:]) == crc32.ChecksumIEEE(name):
		name = unicode[5:]
	case !utf8.Valid(name):
		name, _ = charmap.CodePage437.NewDecoder().Bytes(name) // Every byte has a character.
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	return name
}

// modTime prefers the fields that are in UTC. A DOS time names no zone; it is
// taken as UTC, so that every machine shows the same.
func (r *record) modTime() int64 {
	if ntfs := r.field(tagNTFS); len(ntfs) >= 16 && le.Uint16(ntfs[4:]) == 1 && le.Uint64(ntfs[8:]) != 0 {
		const ticksPerSecond, secondsTo1970 = 10_000_000, 11_644_473_600
		ticks := le.Uint64(ntfs[8:])
		return members.Nanoseconds(int64(ticks/ticksPerSecond)-secondsTo1970, int64(ticks%ticksPerSecond)*100)
	}
	if unix := r.field(tagTimestamp); len(unix) >= 5 && unix[0]&1 != 0 {
		return members.Nanoseconds(int64(le.Uint32(unix[1:])), 0)
	}
	d, t := int(r.dosTime>>16), int(r.dosTime&0xffff)
	return time.Date(1980+d>>9, time.Month(max(d>>5&15, 1)), max(d&31, 1), t>>11, t>>5&63, 2*(t&31), 0, time.UTC).UnixNano()
}

func (r *record) entry() members.Entry {
	e := members.Entry{
		Offset: r.offset, Stored: r.stored, Size: r.size, Check: r.crc, Method: r.method,
		ModTime: r.modTime(), Perm: uint16(r.mode & 0o7777),
	}
	if r.flags&flagEncrypted != 0 {
		e.Method = methodEncrypted
	}
	if r.cut {
		e.Flags = members.Cut
	}
	return e
}

// add adds a member by its path, or if flat is set by its name as it is.
func add(ctx context.Context, src source.Source, b *members.Builder, r *record, flat bool) error {
	path, e := r.path(), r.entry()
	defaultPerm := uint16(0o644)
	var checksum [4]byte
	le.PutUint32(checksum[:], crc32.ChecksumIEEE(r.name))
	extra := checksum[:]
	switch {
	case bytes.HasSuffix(path, []byte("/")):
		e.Type, extra, defaultPerm = members.Directory, nil, 0o755
	case !flat && r.mode&unixType == unixSymlink && r.size <= members.MaxPath:
		target, err := readTarget(ctx, src, &e)
		if errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrUnsupported) {
			break // As a file it is listed, and a read of it gives the reason.
		}
		if err != nil {
			return err
		}
		e.Type, extra = members.Symlink, target
	}
	if e.Perm == 0 {
		e.Perm = defaultPerm
	}
	if !flat {
		b.Add(path, e, extra)
	} else if e.Type == members.Regular {
		b.AddFlat(path, e, extra)
	}
	return nil
}

func readTarget(ctx context.Context, src source.Source, e *members.Entry) ([]byte, error) {
	length, err := headerLength(ctx, src, e.Offset)
	if err != nil {
		return nil, err
	}
	target := make([]byte, e.Size)
	return target, decode(ctx, target, source.Section(src, e.Offset+length, e.Stored), e)
}

// headerLength returns the length of the local header at off.
func headerLength(ctx context.Context, src source.Source, off int64) (length int64, err error) {
	err = source.View(ctx, src, off, localSize, func(b []byte) error {
		if !hasMagic(b, localMagic) {
			return source.Damagedf(src, off, "a member's local header is missing")
		}
		length = localSize + int64(le.Uint16(b[26:])) + int64(le.Uint16(b[28:]))
		return nil
	})
	return length, err
}
