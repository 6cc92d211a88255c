package members

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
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
//
// Only its hash tables are sure to be on the heap. The rest is read and written
// mostly in order, and may lie in files.
type Builder struct {
	src     source.Source
	scratch *index.Scratch
	earlier *index.Index // the archive's table of version 1, or nil
	table   Table
	summary Summary
	unnoted int
	err     error

	hashes    []uint32 // of each entry's slot, which saves reading names when the slots grow
	stored    []uint32 // the entry of each member, in stored order, after an unused place
	positions []uint32 // where each entry last is in stored

	lastPath []byte // the directory of the last member, which the next one mostly shares
	lastDir  uint32
}

func newBuilder(src source.Source, scratch *index.Scratch, earlier *index.Index) *Builder {
	return &Builder{
		src: src, scratch: scratch, earlier: earlier, hashes: []uint32{0}, stored: []uint32{Root}, positions: []uint32{0},
		table: Table{entries: []Entry{impliedDirectory}, slots: make([]uint32, 16), links: []uint32{0}},
	}
}

var impliedDirectory = Entry{Type: Directory, Perm: 0o755, Flags: Implied}

// Nanoseconds returns a time for Entry.ModTime, within the years 1678 to 2262.
func Nanoseconds(seconds, nanos int64) int64 {
	const limit = math.MaxInt64/1_000_000_000 - 1
	return min(max(seconds, -limit), limit)*1e9 + nanos
}

// warnf reports a member that is left out.
func (b *Builder) warnf(format string, args ...any) {
	if len(b.summary.Notes) < maxNotes {
		b.Note(fmt.Sprintf(format, args...))
	} else {
		b.unnoted++
	}
}

// Note reports something about the whole archive.
func (b *Builder) Note(text string) { b.summary.Notes = append(b.summary.Notes, note{Text: text}) }

// NoteUnread reports bytes that are no damage, but that may hold members.
func (b *Builder) NoteUnread(text string) {
	b.Note(text)
	b.summary.Partial = true
}

// Damage reports the damage that ends a scan, or that it had to work around.
func (b *Builder) Damage(err error) {
	b.summary.Notes = append(b.summary.Notes, note{strings.TrimPrefix(err.Error(), b.src.Name()+": "), true})
}

// SetCheck sets Summary.Check.
func (b *Builder) SetCheck(check uint32) { b.summary.Check = check }

// Earlier returns the table that the first release saved for this archive, or
// nil. The entries that it has are right, but it may lack some.
func (b *Builder) Earlier(ctx context.Context) *Table {
	if b.earlier == nil {
		return nil
	}
	sections, err := b.earlier.Peek(ctx)
	if t, ok := tableOf(append(slices.Clip(sections), nil)); ok && err == nil {
		return t
	}
	return nil
}

// Add adds a member. extra is a symbolic link's target, or the format's own.
func (b *Builder) Add(path []byte, e Entry, extra []byte) {
	if e.Type == Symlink && (len(extra) == 0 || len(extra) > MaxPath || bytes.IndexByte(extra, 0) >= 0) {
		b.LeaveOut(path, "it is a symbolic link with no valid target")
	} else if dir, name, ok := b.place(path, e.Type); ok {
		b.put(dir, name, e, extra)
	}
}

// AddFlat adds a member to the top directory, under a name that is no path: it
// stays as it is, slashes and all.
func (b *Builder) AddFlat(name []byte, e Entry, extra []byte) {
	if len(name) == 0 || len(name) > maxName {
		b.LeaveOut(name, fmt.Sprintf("its name is empty or longer than %d bytes", maxName))
		return
	}
	b.put(Root, view(name), e, extra)
}

func (b *Builder) put(dir uint32, name string, e Entry, extra []byte) {
	i, isNew := b.entry(dir, name)
	if b.err != nil {
		return
	}
	t := &b.table
	old := t.entries[i]
	switch {
	case isNew:
	case (old.Type == Directory) != (e.Type == Directory):
		b.warnOfClash(i)
		if old.Type == Directory {
			return
		}
	case old.Type == Regular && e.Type == Regular && hasField(name):
		b.keepReplaced(i)
	}
	if e.Type == Symlink {
		e.Size = int64(len(extra))
	}
	e.parent, e.text, e.nameSize, e.extraSize = dir, old.text, old.nameSize, uint32(len(extra))
	if !isNew && len(extra) > 0 {
		e.text = uint64(len(t.text))
		b.addText(name)
	}
	b.addText(view(extra))
	t.entries[i], b.positions[i] = e, uint32(len(b.stored))
	b.stored = index.Append(b.scratch, b.stored, i)
}

func (b *Builder) addText(text string) {
	b.table.text = index.Append(b.scratch, b.table.text, unsafe.Slice(unsafe.StringData(text), len(text))...)
}

// keepReplaced copies entry i, which is about to be overwritten, for its sample.
func (b *Builder) keepReplaced(i uint32) {
	e := b.table.entries[i]
	e.Flags, e.links = e.Flags|Replaced, 0
	kept := b.appendEntry(e, 0)
	b.positions[kept] = b.positions[i]
	b.stored[b.positions[i]] = kept
	b.growSlots()
}

func (b *Builder) warnOfClash(i uint32) {
	b.warnf("%.200q is both a file and a directory; the file is left out", b.table.Path(i))
	b.summary.Clashes++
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
		b.LeaveOut(path, fmt.Sprintf("it is a hard link to %.200q, which is no file before it", target))
		return
	}
	if t.entries[i].links == 0 {
		t.entries[i].links = uint32(len(t.links))
		t.links = index.Append(b.scratch, t.links, 0)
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
		b.LeaveOut(stored, problem)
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
	if max(t.Len(), len(b.stored)) >= maxEntries-1 {
		b.err = source.Unsupportedf(b.src, "it has more than %d members; split it into shards", maxEntries)
		return Root, false
	}
	hash := uint32(mix(uint64(dir), name))
	at, i := t.find(hash, dir, name)
	if i != Root {
		return i, false
	}
	i = b.appendEntry(named(dir, uint64(len(t.text)), uint16(len(name))), hash)
	t.slots.set(at, hash, i)
	b.addText(name)
	b.growSlots()
	return i, true
}

func (b *Builder) appendEntry(e Entry, hash uint32) uint32 {
	t := &b.table
	t.entries = index.Append(b.scratch, t.entries, e)
	b.hashes, b.positions = index.Append(b.scratch, b.hashes, hash), index.Append(b.scratch, b.positions, 0)
	return uint32(t.Len() - 1)
}

// growSlots keeps a quarter of the slots free.
func (b *Builder) growSlots() {
	t := &b.table
	if t.Len() <= len(t.slots)/4*3 {
		return
	}
	t.slots = index.MakeRandomAccess[uint32](2 * len(t.slots))
	for i := 1; i < t.Len(); i++ {
		if b.hashes[i] != 0 || t.entries[i].Flags&Replaced == 0 {
			at, _ := t.slots.find(b.hashes[i], func(uint32) bool { return false })
			t.slots.set(at, b.hashes[i], uint32(i))
		}
	}
}

// finish returns the sections, or the damage if it left nothing whole.
func (b *Builder) finish() ([][]byte, error) {
	if b.err != nil {
		return nil, b.err
	}
	t, s := &b.table, &b.summary
	anyWhole := b.summarise()
	if i := slices.IndexFunc(s.Notes, func(n note) bool { return n.Damage }); i >= 0 && !anyWhole {
		return nil, fault.Damagedf("%s: no member is whole: %s", b.src.Name(), s.Notes[i].Text)
	}
	if b.unnoted > 0 {
		b.Note(fmt.Sprintf("%d more members are left out", b.unnoted))
	}
	slices.Sort(t.leftOut)
	t.leftOut = slices.Compact(t.leftOut)
	s.Entries, s.LeftOut = int64(t.Len()), int64(len(t.leftOut))
	b.gatherChildren()
	b.gatherSamples()
	text, err := json.Marshal(s)
	return t.sections(text), err
}

// summarise counts files and links, and marks the directories that hold no samples.
func (b *Builder) summarise() (anyWhole bool) {
	t, s := &b.table, &b.summary
	for i := range uint32(t.Len()) {
		e := &t.entries[i]
		anyWhole = anyWhole || e.Type != Directory && e.Flags&Cut == 0
		t.links[e.links]++
		switch {
		case e.Type == Regular && e.Flags&Replaced == 0:
			s.Files++
		case e.Type == Directory:
			s.Private = s.Private || e.Perm&0o055 != 0o055
			e.Flags |= t.entries[e.parent].Flags & filesOnly
			if name := t.Name(i); e.parent == Root && (name == MacFolder || name == metaFolder) {
				e.Flags |= filesOnly
			}
		}
	}
	return anyWhole
}

func (b *Builder) gatherChildren() {
	t := &b.table
	counts := b.hashes // They have done their work.
	clear(counts)
	isChild := func(i int) bool { return i != Root && t.entries[i].Flags&Replaced == 0 }
	for i := range t.entries {
		if isChild(i) {
			counts[t.entries[i].parent]++
		}
	}
	t.children = index.Make[uint32](b.scratch, t.Len()-1)
	var next int64
	for i := range t.entries {
		e := &t.entries[i]
		if e.Type == Directory {
			e.Offset, e.Stored, e.Size = next, next, 0
			next += int64(counts[i])
		}
		if isChild(i) {
			parent := &t.entries[e.parent]
			t.children[parent.Stored] = uint32(i)
			parent.Stored++
		}
	}
	t.children = t.children[:next]
}
