// Package members is the flat table of an archive's names and WebDataset
// samples, in the form that package index saves and maps.
//
// Start at Open. A format feeds a Builder; a Table answers lookups without
// allocating; a Union lays several tables over each other. All but the Builder
// are safe for concurrent use.
package members

import (
	"io/fs"
	"math"
	"math/bits"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The sections of a table. Version 1 lacks the last, and has no Replaced entry.
const (
	summarySection = iota // a Summary as JSON
	entrySection          // an Entry for each path, in order of first appearance
	textSection           // each entry's base name, followed by its extra bytes
	slotSection           // the entries by parent and base name, as slots
	childSection          // the entries of each directory, side by side
	sampleSection         // where each sample's fields begin, and the last ones end
	fieldSection          // the entries of each sample, sorted by field
	linkSection           // how many names each set of hard links has; set 0 is none
	leftOutSection        // the sorted XXH64 of each path that was left out
	numberOfSections
)

// Root is the entry of the archive's top directory.
const Root = 0

// A Type is what an entry is.
type Type uint8

// The types of entry.
const (
	Regular Type = iota
	Directory
	Symlink
)

// Flags qualify an entry.
type Flags uint8

const (
	// Cut marks a member whose content the archive ends in.
	Cut Flags = 1 << iota
	// Implied marks a directory that only the paths of other members name.
	Implied
	// Replaced marks a member whose name a later one took. No directory holds
	// it, but a sample may.
	Replaced
	// filesOnly marks a directory whose members are in no sample.
	filesOnly
)

// An Entry is one path of an archive. It takes 64 bytes.
type Entry struct {
	// Offset and Stored say where the content lies, in the format's own way.
	Offset, Stored int64
	Size           int64
	// ModTime is in nanoseconds since 1970.
	ModTime int64
	text    uint64
	// Check is a checksum of the format's choice.
	Check     uint32
	parent    uint32
	links     uint32
	extraSize uint32
	nameSize  uint16
	// Method says how the content is stored, in the format's own way.
	Method uint16
	// Perm is the low 12 bits of a Unix mode.
	Perm  uint16
	Type  Type
	Flags Flags
}

// Mode returns the entry's type and permissions.
func (e *Entry) Mode() fs.FileMode {
	mode := fs.FileMode(e.Perm) & fs.ModePerm
	for i, special := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if e.Perm&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	switch e.Type {
	case Directory:
		return mode | fs.ModeDir
	case Symlink:
		return fs.ModeSymlink | fs.ModePerm
	}
	return mode
}

// EverLinked reports that the entry is a hard link, or was the target of one.
func (e *Entry) EverLinked() bool { return e.links != 0 }

// Undated is the ModTime of a member whose format keeps none.
const Undated = math.MinInt64

// Time returns ModTime, or the archive's own time for a member that is Undated.
func (e *Entry) Time(archive time.Time) time.Time {
	if e.ModTime == Undated {
		return archive
	}
	return time.Unix(0, e.ModTime)
}

// A Table holds an archive's entries, numbered from Root. A directory's Offset
// and Stored are the bounds of its children.
type Table struct {
	entries                          []Entry
	text                             []byte
	slots                            slots
	children, samples, fields, links []uint32
	leftOut                          []uint64
}

// Entry returns entry i, which nobody may change.
func (t *Table) Entry(i uint32) *Entry { return &t.entries[i] }

// Len returns the number of entries.
func (t *Table) Len() int { return len(t.entries) }

// Name returns the base name of entry i.
func (t *Table) Name(i uint32) string {
	e := &t.entries[i]
	return view(t.text[e.text : e.text+uint64(e.nameSize)])
}

// Extra returns a symbolic link's target, or what the format stored with a file.
func (t *Table) Extra(i uint32) []byte {
	e := &t.entries[i]
	return t.text[e.text+uint64(e.nameSize):][:e.extraSize]
}

// Parent returns the directory that holds entry i.
func (t *Table) Parent(i uint32) uint32 { return t.entries[i].parent }

// DeniedAbove returns what the directories above entry i withhold from group and
// others: of its content, by not letting them enter, and of its name, by that or
// by not letting them list.
func (t *Table) DeniedAbove(i uint32) (content, name fs.FileMode) {
	for i = t.Parent(i); i != Root; i = t.Parent(i) {
		mode := t.entries[i].Mode()
		content, name = content|source.Denies(mode), name|source.Denies(mode.Perm())
	}
	return content, content | name
}

// PathIn returns the whole name that a child of dir would have.
func (t *Table) PathIn(dir uint32, name string) string {
	if dir == Root {
		return name
	}
	return t.Path(dir) + "/" + name
}

// Path returns the whole name of entry i.
func (t *Table) Path(i uint32) string { return string(t.appendPath(nil, i)) }

func (t *Table) appendPath(dst []byte, i uint32) []byte {
	if parent := t.Parent(i); parent != Root {
		dst = append(t.appendPath(dst, parent), '/')
	}
	return append(dst, t.Name(i)...)
}

// Links returns how many names entry i's content has, and a number that they
// share. Both are zero for a file with one name.
func (t *Table) Links(i uint32) (count, set uint32) {
	set = t.entries[i].links
	if count = t.links[set]; set == 0 || count < 2 {
		return 0, 0
	}
	return count, set
}

// Children returns the entries of a directory, in order of first appearance.
func (t *Table) Children(dir uint32) []uint32 {
	e := &t.entries[dir]
	return t.children[e.Offset:e.Stored]
}

// Lookup returns the child of dir that has the given name.
func (t *Table) Lookup(dir uint32, name string) (uint32, bool) {
	_, i := t.find(uint32(mix(uint64(dir), name)), dir, name)
	return i, i != Root
}

func (t *Table) find(hash, dir uint32, name string) (at, i uint32) {
	return t.slots.find(hash, func(i uint32) bool { return t.entries[i].parent == dir && t.Name(i) == name })
}

// slots is a hash table of entries, with linear probing. Its length is a power
// of two, and more than any entry's number. The bits of a slot that the number
// leaves free hold the same bits of its hash, so that a probe seldom reads an
// entry in vain. See BenchmarkLookup.
type slots []uint32

// slotsFor returns empty slots for the numbers below n.
func slotsFor(n int) slots { return index.MakeRandomAccess[uint32](1 << bits.Len(uint(n+n/3))) }

func (s slots) mask() uint32 { return uint32(len(s) - 1) }

// find returns the entry that matches, or Root and the free slot where it belongs.
func (s slots) find(hash uint32, matches func(i uint32) bool) (at, i uint32) {
	mask := s.mask()
	for at = hash & mask; s[at] != 0; at = (at + 1) & mask {
		if (s[at]^hash)&^mask == 0 && matches(s[at]&mask) {
			return at, s[at] & mask
		}
	}
	return at, Root
}

func (s slots) set(at, hash, i uint32) { s[at] = hash&^s.mask() | i }

// mix hashes a name under a number that stands for its directory.
func mix(parent uint64, name string) uint64 {
	const golden = 0x9e3779b97f4a7c15
	return xxhash.Sum64String(name) ^ bits.RotateLeft64(parent*golden, 29)
}

// view returns bytes that never change as a string, with no copy.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (t *Table) sections(summary []byte) [][]byte {
	return [][]byte{
		summary, index.Bytes(t.entries), t.text, index.Bytes(t.slots), index.Bytes(t.children),
		index.Bytes(t.samples), index.Bytes(t.fields), index.Bytes(t.links), index.Bytes(t.leftOut),
	}
}
