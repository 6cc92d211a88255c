package members

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
)

const (
	// maxEntries keeps the numbers of entries and slots within 32 bits.
	maxEntries = 1 << 30
	// maxName leaves room for "sample." within the kernel's 1,024 bytes for a name.
	maxName = 1000
	// MaxPath bounds a member's path and a link's target, as PATH_MAX does on extraction.
	MaxPath = 4095
	// maxNotes is how many warnings about single members are spelled out.
	maxNotes = 20
)

// A Builder takes an archive's members in their stored order, and settles their
// names as extraction would.
type Builder struct {
	src     source.Source
	table   Table
	hashes  []uint32 // of each entry's slot, which saves reading names when the slots grow
	order   []uint32 // when each entry was last stored
	clock   uint32
	notes   []note
	unnoted int
	err     error

	lastPath []byte // the directory of the last member, which the next one mostly shares
	lastDir  uint32
}

func newBuilder(src source.Source) *Builder {
	return &Builder{src: src, hashes: []uint32{0}, order: []uint32{0}, table: Table{
		entries: []Entry{impliedDirectory}, slots: make([]uint32, 16), links: []uint32{0},
	}}
}

var impliedDirectory = Entry{Type: Directory, Perm: 0o755, Flags: Implied}

// Nanoseconds returns a time for Entry.ModTime, within the years 1678 to 2262.
func Nanoseconds(seconds, nanos int64) int64 {
	const limit = math.MaxInt64/1_000_000_000 - 1
	return min(max(seconds, -limit), limit)*1e9 + nanos
}

// Warnf reports something about one member.
func (b *Builder) Warnf(format string, args ...any) {
	if len(b.notes) < maxNotes {
		b.notes = append(b.notes, note{Text: fmt.Sprintf(format, args...)})
	} else {
		b.unnoted++
	}
}

// Note reports something about the whole archive.
func (b *Builder) Note(text string) { b.notes = append(b.notes, note{Text: text}) }

// Damage reports the damage that ends a scan, or that it had to work around.
func (b *Builder) Damage(err error) {
	b.notes = append(b.notes, note{strings.TrimPrefix(err.Error(), b.src.Name()+": "), true})
}

// Add adds a member. extra is a symbolic link's target, or the format's own.
func (b *Builder) Add(path []byte, e Entry, extra []byte) {
	if e.Type == Symlink && (len(extra) == 0 || len(extra) > MaxPath || bytes.IndexByte(extra, 0) >= 0) {
		b.Warnf("%.200q is left out: it is a symbolic link with no valid target", path)
		return
	}
	if e.Type == Symlink {
		e.Size = int64(len(extra))
	}
	dir, name, ok := b.place(path, e.Type)
	if !ok {
		return
	}
	i, isNew := b.entry(dir, name)
	if b.err != nil {
		return
	}
	t := &b.table
	old := t.entries[i]
	if !isNew && (old.Type == Directory) != (e.Type == Directory) {
		b.warnOfClash(i)
		if old.Type == Directory {
			return
		}
	}
	e.parent, e.text, e.nameSize, e.extraSize = dir, old.text, old.nameSize, uint32(len(extra))
	if !isNew && len(extra) > 0 {
		e.text = uint64(len(t.text))
		t.text = append(t.text, name...)
	}
	t.text = append(t.text, extra...)
	b.clock++
	t.entries[i], b.order[i] = e, b.clock
}

func (b *Builder) warnOfClash(i uint32) {
	b.Warnf("%.200q is both a file and a directory; the file is left out", b.table.Path(i))
}

// Link adds a hard link to what target holds at this point.
func (b *Builder) Link(path, target []byte) {
	t := &b.table
	i, found := uint32(Root), true
	for name := range strings.SplitSeq(view(target), "/") {
		if found && name != "" && name != "." {
			i, found = t.Lookup(i, name)
		}
	}
	if !found || t.entries[i].Type == Directory {
		b.Warnf("%.200q is left out: it is a hard link to %.200q, which is no file before it", path, target)
		return
	}
	if t.entries[i].links == 0 {
		t.entries[i].links = uint32(len(t.links))
		t.links = append(t.links, 0)
	}
	b.Add(path, t.entries[i], t.Extra(i))
}

// place returns the directory, made if need be, and the base name of a path.
func (b *Builder) place(stored []byte, typ Type) (dir uint32, name string, ok bool) {
	path := view(stored)
	for strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.") {
		path = path[:len(path)-1]
	}
	cut := strings.LastIndexByte(path, '/') + 1
	dirPath, name := path[:cut], path[cut:]
	known := dirPath == string(b.lastPath)
	problem := problemOf(name)
	for rest := dirPath; !known && rest != "" && problem == ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		problem = problemOf(part)
	}
	switch {
	case len(path) > MaxPath:
		problem = fmt.Sprintf("its path is longer than %d bytes", MaxPath)
	case (name == "" || name == ".") && typ == Directory:
		return 0, "", false
	case name == "" || name == ".":
		problem = "it has no name"
	}
	if problem != "" {
		b.Warnf("%.200q is left out: %s", stored, problem)
		return 0, "", false
	}
	if !known {
		b.lastPath, b.lastDir = append(b.lastPath[:0], dirPath...), b.directory(dirPath)
	}
	return b.lastDir, name, true
}

func problemOf(name string) string {
	switch {
	case name == "..":
		return `its path has a ".." part`
	case len(name) > maxName:
		return fmt.Sprintf("a part of its path is longer than %d bytes", maxName)
	case strings.IndexByte(name, 0) >= 0:
		return "its path holds a NUL"
	}
	return ""
}

func (b *Builder) directory(path string) uint32 {
	dir := uint32(Root)
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." {
			continue
		}
		dir, _ = b.entry(dir, name)
		if e := &b.table.entries[dir]; e.Type != Directory {
			b.warnOfClash(dir)
			*e = named(e.parent, e.text, e.nameSize)
		}
	}
	return dir
}

func named(parent uint32, text uint64, nameSize uint16) Entry {
	e := impliedDirectory
	e.parent, e.text, e.nameSize = parent, text, nameSize
	return e
}

// entry finds a child of dir, or adds it as an implied directory.
func (b *Builder) entry(dir uint32, name string) (i uint32, isNew bool) {
	t := &b.table
	hash := uint32(mix(uint64(dir), name))
	at, i := t.find(hash, dir, name)
	if i != Root {
		return i, false
	}
	if t.Len() == maxEntries {
		b.err = source.Unsupportedf(b.src, "it has more than %d members; split it into shards", maxEntries)
		return Root, false
	}
	i = uint32(t.Len())
	t.slots.set(at, hash, i)
	if len(t.entries) == cap(t.entries) {
		t.entries = slices.Grow(t.entries, len(t.entries))
	}
	t.entries = append(t.entries, named(dir, uint64(len(t.text)), uint16(len(name))))
	t.text = append(t.text, name...)
	b.hashes, b.order = append(b.hashes, hash), append(b.order, 0)
	if t.Len() > len(t.slots)/2 {
		b.growSlots()
	}
	return i, true
}

func (b *Builder) growSlots() {
	grown := make(slots, 2*len(b.table.slots))
	for i := 1; i < len(b.hashes); i++ {
		at, _ := grown.find(b.hashes[i], func(uint32) bool { return false })
		grown.set(at, b.hashes[i], uint32(i))
	}
	b.table.slots = grown
}

// finish returns the sections, or the damage if it left nothing whole.
func (b *Builder) finish() ([][]byte, error) {
	if b.err != nil {
		return nil, b.err
	}
	t := &b.table
	summary := Summary{Entries: int64(t.Len()), Notes: b.notes}
	anyWhole := false
	for i := range t.entries {
		e := &t.entries[i]
		anyWhole = anyWhole || e.Type != Directory && e.Flags&Cut == 0
		t.links[e.links]++
		if e.Type == Regular {
			summary.Files++
		}
	}
	if i := slices.IndexFunc(b.notes, func(n note) bool { return n.Damage }); i >= 0 && !anyWhole {
		return nil, fault.Damagedf("%s: no member is whole: %s", b.src.Name(), b.notes[i].Text)
	}
	if b.unnoted > 0 {
		summary.Notes = append(summary.Notes, note{Text: fmt.Sprintf("%d more members are left out", b.unnoted)})
	}
	b.gatherChildren()
	b.gatherSamples()
	summary.Samples = int64(t.Samples())
	text, err := json.Marshal(summary)
	return t.sections(text), err
}

func (b *Builder) gatherChildren() {
	t := &b.table
	counts := b.hashes // They have done their work.
	clear(counts)
	for i := 1; i < t.Len(); i++ {
		counts[t.entries[i].parent]++
	}
	t.children = make([]uint32, t.Len()-1)
	var next int64
	for i := range t.entries {
		e := &t.entries[i]
		if e.Type == Directory {
			e.Offset, e.Stored, e.Size = next, next, 0
			next += int64(counts[i])
		}
		if i != Root {
			parent := &t.entries[e.parent]
			t.children[parent.Stored] = uint32(i)
			parent.Stored++
		}
	}
}
