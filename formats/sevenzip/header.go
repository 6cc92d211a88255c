package sevenzip

import (
	"bytes"
	"math/bits"
	"unicode/utf16"

	"github.com/arrayfs/arrayfs/formats/internal/solid"
	"github.com/arrayfs/arrayfs/internal/storage/members"
)

// The header is a tree of properties, each of which begins with its ID.
const (
	idEnd = iota
	idHeader
	idArchiveProperties
	_
	idMainStreams
	idFiles
	idPackInfo
	idUnpackInfo
	idSubStreams
	idSize
	idCRC
	idFolder
	idUnpackSize
	idStreamCount
	idEmptyStream
	idEmptyFile
	idAnti
	idName
	_
	_
	idModTime
	idAttributes
	_
	idEncodedHeader
)

// A parser reads a header. After a failure it gives zeros.
type parser struct {
	b      []byte
	failed bool
}

func (p *parser) require(ok bool) {
	if !ok {
		p.b, p.failed = nil, true
	}
}

// take returns the next n bytes, or nil.
func (p *parser) take(n int) []byte {
	if p.require(n <= len(p.b)); p.failed {
		return nil
	}
	b := p.b[:n:n]
	p.b = p.b[n:]
	return b
}

// fixed reads a little-endian number of n bytes.
func (p *parser) fixed(n int) uint64 {
	var b [8]byte
	copy(b[:], p.take(n))
	return le.Uint64(b[:])
}

// accept reads id if that comes next.
func (p *parser) accept(id byte) bool {
	return len(p.b) > 0 && p.b[0] == id && p.take(1) != nil
}

func (p *parser) expect(id byte) { p.require(p.accept(id)) }

// number reads a byte whose leading ones count the low bytes that follow, and whose rest is the high bits.
func (p *parser) number() int64 {
	first := byte(p.fixed(1))
	more := bits.LeadingZeros8(^first)
	n := p.fixed(more) | uint64(first&(0xff>>more))<<(8*more)
	if p.require(n <= maxSize); p.failed {
		return 0
	}
	return int64(n)
}

func appendNumber(b []byte, n int64) []byte {
	if n < 0x80 {
		return append(b, byte(n))
	}
	return le.AppendUint64(append(b, 0xff), uint64(n))
}

// count reads a number of things, each of which takes a byte or more of what is left.
func (p *parser) count() int {
	n := p.number()
	if p.require(n <= int64(len(p.b))); p.failed {
		return 0
	}
	return int(n)
}

// A bitmap begins with the high bit of its first byte. Past its end it is false.
type bitmap []byte

func (m bitmap) has(i int) bool { return i/8 < len(m) && m[i/8]&(0x80>>(i%8)) != 0 }

// defined reads which of n things have a value.
func (p *parser) defined(n int) bitmap {
	if p.fixed(1) != 0 {
		return bytes.Repeat([]byte{0xff}, (n+7)/8)
	}
	return p.take((n + 7) / 8)
}

type digest struct {
	value uint32
	known bool
}

func (p *parser) digests(all []*digest) {
	defined := p.defined(len(all))
	for i, d := range all {
		if defined.has(i) {
			*d = digest{uint32(p.fixed(4)), true}
		}
	}
}

// streams reads the folders, where they lie, and how they divide into members.
func (p *parser) streams() (folders []*folder) {
	var offset int64
	var packed []int64
	if p.accept(idPackInfo) {
		offset, packed = startSize+p.number(), make([]int64, p.count())
		p.expect(idSize)
		crcs := make([]*digest, len(packed))
		for i := range packed {
			packed[i], crcs[i] = p.number(), new(digest)
		}
		if p.accept(idCRC) {
			p.digests(crcs)
		}
		p.expect(idEnd)
	}
	if p.accept(idUnpackInfo) {
		p.expect(idFolder)
		n := p.count()
		p.expect(0) // They are not stored elsewhere.
		var crcs []*digest
		for i := 0; i < n && !p.failed; i++ {
			f := p.folder()
			f.offset, packed = offset, packed[copy(f.packed, packed):]
			for _, size := range f.packed {
				offset += size
				p.require(offset <= maxSize)
			}
			folders, crcs = append(folders, f), append(crcs, &f.crc)
		}
		p.expect(idUnpackSize)
		for _, f := range folders {
			p.sizes(f)
		}
		if p.accept(idCRC) {
			p.digests(crcs)
		}
		p.expect(idEnd)
	}
	if p.failed {
		return nil
	}
	for _, f := range folders {
		f.members = []extent{{f.size(), f.crc}}
	}
	if p.accept(idSubStreams) {
		p.subStreams(folders)
	}
	p.expect(idEnd)
	return folders
}

func (p *parser) subStreams(folders []*folder) {
	if p.accept(idStreamCount) {
		total := 0
		for _, f := range folders {
			n := p.count()
			total += max(n-1, 0)
			if p.require(total <= len(p.b)); n != 1 && !p.failed {
				f.members = make([]extent, n)
			}
		}
	}
	sized := p.accept(idSize)
	var crcs []*digest
	for _, f := range folders {
		left := f.size()
		for i := range f.members {
			m := &f.members[i]
			if m.size = left; i < len(f.members)-1 {
				m.size = p.number()
				p.require(sized && m.size <= left)
			}
			if left -= m.size; !m.crc.known {
				crcs = append(crcs, &m.crc)
			}
		}
	}
	if p.accept(idCRC) {
		p.digests(crcs)
	}
	p.expect(idEnd)
}

// A header lists the files. Those that have content take the members of the folders in turn.
type header struct {
	folders []*folder
	files   []file
}

type file struct {
	name                   []byte // in UTF-16
	modTime                uint64
	attributes             uint32
	noContent, isDir, anti bool
}

func parseHeader(b []byte) (*header, bool) {
	p, h := &parser{b: b}, new(header)
	p.expect(idHeader)
	if p.accept(idArchiveProperties) {
		for p.number() != idEnd {
			p.take(p.count())
		}
	}
	if p.accept(idMainStreams) {
		h.folders = p.streams()
	}
	if p.accept(idFiles) {
		h.files = p.files()
	}
	p.expect(idEnd)
	unclaimed := 0
	for _, f := range h.folders {
		unclaimed += len(f.members)
	}
	for _, f := range h.files {
		if !f.noContent {
			unclaimed--
		}
	}
	return h, !p.failed && unclaimed == 0
}

func (p *parser) files() []file {
	files := make([]file, p.count())
	properties := map[int64][]byte{}
	for id := p.number(); id != idEnd; id = p.number() {
		if data := p.take(p.count()); id <= idAttributes {
			properties[id] = data
		}
	}
	values := func(id int64, size int, set func(f *file, value uint64)) {
		if q := (&parser{b: properties[id]}); q.b != nil {
			defined := q.defined(len(files))
			q.expect(0)
			for i := range files {
				if defined.has(i) {
					set(&files[i], q.fixed(size))
				}
			}
			p.require(!q.failed)
		}
	}
	values(idModTime, 8, func(f *file, value uint64) { f.modTime = value })
	values(idAttributes, 4, func(f *file, value uint64) { f.attributes = uint32(value) })
	names, empty := &parser{b: properties[idName]}, 0
	named := names.b != nil
	p.require(!named || names.accept(0))
	for i := range files {
		f := &files[i]
		if f.noContent = bitmap(properties[idEmptyStream]).has(i); f.noContent {
			f.isDir, f.anti = !bitmap(properties[idEmptyFile]).has(empty), bitmap(properties[idAnti]).has(empty)
			empty++
		}
		for rest := names.b; named && names.fixed(2) != 0; {
			f.name = rest[:len(f.name)+2]
		}
	}
	p.require(!names.failed)
	return files
}

// each visits the members. unnamed is the path of one that has none, as when it was packed from a pipe.
func (h *header) each(unnamed string, add func(path []byte, e members.Entry, extra []byte) error, leaveOut func(path []byte, why string)) error {
	var left []extent
	var extra []byte
	var method uint16
	var total, inFolder int64
	folders := h.folders
	for _, f := range h.files {
		path, e := f.path(unnamed), f.entry()
		var own []byte
		if !f.noContent {
			for ; len(left) == 0; folders = folders[1:] {
				left, extra, method, inFolder = folders[0].members, folders[0].describe(), folders[0].method(), 0
			}
			m := left[0]
			e.Offset, e.Stored, e.Size, e.Check, e.Method, own = total, inFolder, m.size, m.crc.value, method, extra
			if m.crc.known {
				e.Method |= solid.HasCRC
			}
			left, total, inFolder = left[1:], total+m.size, inFolder+m.size
		}
		if f.anti {
			leaveOut(path, "it marks a file to delete")
		} else if err := add(path, e, own); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) path(unnamed string) []byte {
	if len(f.name) == 0 {
		return []byte(unnamed)
	}
	units := make([]uint16, len(f.name)/2)
	for i := range units {
		units[i] = le.Uint16(f.name[2*i:])
	}
	path := []byte(string(utf16.Decode(units)))
	if f.attributes&hasUnixMode == 0 {
		path = bytes.ReplaceAll(path, []byte(`\`), []byte("/")) // It is from Windows.
	}
	return path
}

// hasUnixMode is the attribute which says that the high 16 bits are a Unix mode.
const hasUnixMode = 0x8000

func (f *file) entry() members.Entry {
	var mode uint32
	if f.attributes&hasUnixMode != 0 {
		mode = f.attributes >> 16
	}
	return solid.NewEntry(f.isDir, mode, solid.WindowsTime(f.modTime))
}
