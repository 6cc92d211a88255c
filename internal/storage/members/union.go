package members

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/bits"
	"slices"
	"sort"

	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/index"
)

// A union is saved as a summary and one sorted uint64 for each entry of each
// part that is not Replaced. From the top, with n the bits that the last place needs:
//
//	63-n bits  the top of the path's hash
//	1 bit      set for a directory
//	n bits     the entry's place, counting on through the parts
//
// So the entries of one path lie side by side, and the last of them wins.
var unionKind = index.Kind{Name: fmt.Sprintf("union.%d", tableVersion), Version: 1}

// A Ref names an entry of one part of a Union. The zero Ref is its root.
type Ref struct{ Part, Entry uint32 }

// A Union is what extracting several archives in turn gives, except that a
// directory wins over a file. It loads a part's table only to show its entries.
type Union struct {
	UnionSummary
	parts     []*Index
	starts    []uint64 // the place of each part's root, then the number of places
	placeBits int
	saved     *index.Index
}

// A UnionSummary counts what a Union holds and hides.
type UnionSummary struct {
	Files int64 `json:"files"`
	// Hidden counts the files and links that another part's entry wins over.
	Hidden int64 `json:"hidden"`
	// DistinctStems is set if the last parts of the keys of all parts' samples differ.
	DistinctStems bool `json:"distinct_stems,omitempty"`
	// Example is the quoted path of one of them, which part Loser holds and part Winner too.
	Example string `json:"example,omitempty"`
	Loser   uint32 `json:"loser,omitempty"`
	Winner  uint32 `json:"winner,omitempty"`
}

// NewUnion returns the union of parts, and loads their tables only if it is not saved.
func NewUnion(ctx context.Context, store *index.Store, parts []*Index) (*Union, error) {
	u := &Union{parts: parts, starts: make([]uint64, len(parts)+1)}
	saved := make([]*index.Index, len(parts))
	for i, part := range parts {
		u.starts[i+1], saved[i] = u.starts[i]+uint64(part.Entries), part.saved
	}
	u.placeBits = bits.Len64(u.starts[len(parts)])
	var err error
	if u.saved, err = store.Derive(ctx, saved, unionKind, u.build); err != nil {
		return nil, err
	}
	if json.Unmarshal(u.saved.Summary(), &u.UnionSummary) != nil || int(max(u.Loser, u.Winner)) >= len(parts) {
		return nil, errBadIndex(parts[0].Source)
	}
	return u, nil
}

func (u *Union) directoryBit() uint64 { return 1 << u.placeBits }

// first returns the least record that a path with this hash can have.
func (u *Union) first(hash uint64) uint64 { return hash &^ (2*u.directoryBit() - 1) }

func (u *Union) build(ctx context.Context, scratch *index.Scratch) ([][]byte, error) {
	var summary UnionSummary
	firstSample := make([]int, len(u.parts)+1)
	for p, part := range u.parts {
		summary.Files += part.Files
		firstSample[p+1] = firstSample[p] + int(part.Samples)
	}
	records, stems := index.Make[uint64](scratch, int(u.starts[len(u.parts)])), index.Make[uint64](scratch, firstSample[len(u.parts)])
	describe := func(p int) error {
		return u.describe(ctx, p, records[u.starts[p]:u.starts[p+1]], stems[firstSample[p]:firstSample[p+1]])
	}
	if err := workers.UntilError(ctx, len(u.parts), workers.Network, describe); err != nil {
		return nil, err
	}
	var err error
	if summary.DistinctStems, err = u.areDistinct(ctx, stems); err != nil {
		return nil, err
	}
	slices.Sort(records)
	count, _ := slices.BinarySearch(records, noRecord)
	records = records[:count]
	for start, end := 0, 1; start < len(records); start, end = end, end+1 {
		for end < len(records) && u.first(records[end]) == u.first(records[start]) {
			end++
		}
		if end-start > 1 && records[start]&u.directoryBit() == 0 { // Directories alone hide nothing.
			if err := u.countHidden(ctx, &summary, records[start:end]); err != nil {
				return nil, err
			}
		}
	}
	text, err := json.Marshal(summary)
	return [][]byte{text, index.Bytes(records)}, err
}

// noRecord stands for a Replaced entry, and sorts last. No place has all bits set.
const noRecord = 1<<64 - 1

// areDistinct sorts a record for each sample, and reports whether their stems all differ.
func (u *Union) areDistinct(ctx context.Context, stems []uint64) (bool, error) {
	if slices.ContainsFunc(u.parts, func(part *Index) bool { return !part.DistinctStems }) {
		return false, nil
	}
	slices.Sort(stems)
	for i, a := range stems {
		for _, b := range stems[i+1:] {
			if u.first(a) != u.first(b) {
				break
			}
			x, errA := u.locate(ctx, a)
			y, errB := u.locate(ctx, b)
			if err := cmp.Or(errA, errB); err != nil || x.table.stem(x.Entry) == y.table.stem(y.Entry) {
				return false, err
			}
		}
	}
	return true, nil
}

// describe fills in the records of part p: one for each entry, and one for each
// sample, which has the hash of its stem and the place of its first field.
func (u *Union) describe(ctx context.Context, p int, records, stems []uint64) error {
	t, err := u.parts[p].tableIn(u.parts[p].saved.Peek(ctx))
	if err != nil {
		return err
	}
	for i := uint32(1); int(i) < t.Len(); i++ {
		records[i] = mix(records[t.Parent(i)], t.Name(i))
	}
	for i, hash := range records {
		records[i] = u.first(hash) | (u.starts[p] + uint64(i))
		if e := &t.entries[i]; e.Type == Directory {
			records[i] |= u.directoryBit()
		} else if e.Flags&Replaced != 0 {
			records[i] = noRecord
		}
	}
	for sample := range uint32(len(stems)) {
		stems[sample] = u.first(mix(0, t.Stem(sample))) | (u.starts[p] + uint64(t.Fields(sample)[0]))
	}
	return nil
}

// countHidden adds up the losers among records of one hash.
func (u *Union) countHidden(ctx context.Context, summary *UnionSummary, run []uint64) error {
	winners := make([]located, 0, 2)
	for _, record := range slices.Backward(run) {
		l, err := u.locate(ctx, record)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(winners, l.samePath)
		if at < 0 {
			winners = append(winners, l)
			continue
		}
		typ := l.table.Entry(l.Entry).Type
		if typ == Regular {
			summary.Files--
		}
		if typ != Directory {
			if summary.Hidden++; summary.Hidden == 1 {
				summary.Example, summary.Loser, summary.Winner = fmt.Sprintf("%.200q", l.table.Path(l.Entry)), l.Part, winners[at].Part
			}
		}
	}
	return nil
}

// located is a Ref with its table, which a root can do without.
type located struct {
	Ref
	table *Table
}

func (u *Union) locate(ctx context.Context, record uint64) (located, error) {
	place := record & (u.directoryBit() - 1)
	part := sort.Search(len(u.parts), func(p int) bool { return u.starts[p+1] > place })
	if part == len(u.parts) {
		return located{}, errBadIndex(u.parts[0].Source)
	}
	t, err := u.parts[part].Table(ctx)
	return located{Ref{uint32(part), uint32(place - u.starts[part])}, t}, err
}

func (u *Union) directory(ctx context.Context, dir Ref) (l located, err error) {
	if l.Ref = dir; dir.Entry != Root {
		l.table, err = u.parts[dir.Part].Table(ctx)
	}
	return l, err
}

func (l located) name() string { return l.table.Name(l.Entry) }

func (l located) parent() located {
	l.Entry = l.table.Parent(l.Entry)
	return l
}

func (l located) hash() uint64 {
	if l.Entry == Root {
		return 0
	}
	return mix(l.parent().hash(), l.name())
}

func (l located) samePath(other located) bool {
	for ; l.Entry != Root && other.Entry != Root; l, other = l.parent(), other.parent() {
		if l.name() != other.name() {
			return false
		}
	}
	return l.Entry == other.Entry
}

// between returns the records from least to most.
func (u *Union) between(ctx context.Context, least, most uint64) ([]uint64, error) {
	sections, err := u.saved.Sections(ctx)
	if err != nil {
		return nil, err
	}
	records := index.Slice[uint64](sections[len(sections)-1])
	start, _ := slices.BinarySearch(records, least)
	records = records[start:]
	return records[:sort.Search(len(records), func(i int) bool { return records[i] > most })], nil
}

// Lookup returns the child of dir that has the given name.
func (u *Union) Lookup(ctx context.Context, dir Ref, name string) (Ref, bool, error) {
	parent, err := u.directory(ctx, dir)
	if err != nil {
		return Ref{}, false, err
	}
	first := u.first(mix(parent.hash(), name))
	run, err := u.between(ctx, first, first+2*u.directoryBit()-1)
	for _, record := range slices.Backward(run) {
		l, err := u.locate(ctx, record)
		if err != nil {
			return Ref{}, false, err
		}
		if l.Entry != Root && l.name() == name && l.parent().samePath(parent) {
			return l.Ref, true, nil
		}
	}
	return Ref{}, false, err
}

// Stored returns the last entry of dir's path that is not Implied, and whose mode
// and time extraction would leave. If there is none it returns dir.
func (u *Union) Stored(ctx context.Context, dir Ref) (Ref, error) {
	want, err := u.directory(ctx, dir)
	if err != nil {
		return dir, err
	}
	first := u.first(want.hash()) | u.directoryBit()
	run, err := u.between(ctx, first, first+u.directoryBit()-1)
	for _, record := range slices.Backward(run) {
		l, err := u.locate(ctx, record)
		if err != nil {
			return dir, err
		}
		if l.table.Entry(l.Entry).Flags&Implied == 0 && l.samePath(want) {
			return l.Ref, nil
		}
	}
	return dir, err
}

// List calls yield with each child of dir from position from on, and with the
// position after it, until yield returns false.
func (u *Union) List(ctx context.Context, dir Ref, from int64, yield func(t *Table, child Ref, next int64) bool) error {
	fromPart, skip := from>>32, int(uint32(from))
	if fromPart < 0 || fromPart >= int64(len(u.parts)) {
		return nil
	}
	parent, err := u.directory(ctx, dir)
	if err != nil {
		return err
	}
	first := u.first(parent.hash()) | u.directoryBit()
	run, err := u.between(ctx, first+u.starts[fromPart], first+u.directoryBit()-1)
	for _, record := range run {
		l, err := u.locate(ctx, record)
		if err != nil {
			return err
		}
		if l.table.Entry(l.Entry).Type != Directory || !l.samePath(parent) {
			continue
		}
		if int64(l.Part) != fromPart {
			skip = 0
		}
		if more, err := u.listPart(ctx, l, skip, yield); !more {
			return err
		}
	}
	return err
}

// listPart yields those children of one part's directory that win.
func (u *Union) listPart(ctx context.Context, dir located, skip int, yield func(*Table, Ref, int64) bool) (more bool, err error) {
	children := dir.table.Children(dir.Entry)
	for i := skip; i < len(children); i++ {
		child := Ref{dir.Part, children[i]}
		if u.Hidden > 0 || dir.table.Entry(child.Entry).Type == Directory {
			winner, _, err := u.Lookup(ctx, dir.Ref, dir.table.Name(child.Entry))
			if err != nil {
				return false, err
			}
			if winner != child {
				continue
			}
		}
		if !yield(dir.table, child, int64(dir.Part)<<32|int64(i+1)) {
			return false, nil
		}
	}
	return true, nil
}
