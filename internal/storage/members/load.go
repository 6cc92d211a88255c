package members

import (
	"context"
	"encoding/json"
	"fmt"
	"math/bits"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// tableVersion is part of the kind of every saved table.
const tableVersion = 2

// A Summary is what a mount needs of an archive before anything is asked of it.
type Summary struct {
	Entries int64 `json:"entries"`
	// Files counts the regular files.
	Files   int64 `json:"files"`
	Samples int64 `json:"samples"`
	// Replaced counts the fields of samples whose names later members took, and
	// Clashes the files that a directory won over.
	Replaced int64 `json:"replaced,omitempty"`
	Clashes  int64 `json:"clashes,omitempty"`
	// DistinctStems is set if the last parts of the samples' keys all differ.
	DistinctStems bool `json:"distinct_stems,omitempty"`
	// Private is set if a directory withholds something from group or others.
	Private bool `json:"private,omitempty"`
	// Partial is set if there may be members of which the table knows nothing.
	Partial bool `json:"partial,omitempty"`
	// LeftOut counts the paths of members that were left out, and of their directories.
	LeftOut int64 `json:"left_out,omitempty"`
	// Check is a checksum of the format's choice.
	Check uint32 `json:"check,omitempty"`
	Notes []note `json:"warnings,omitempty"`
}

type note struct {
	Text   string `json:"text"`
	Damage bool   `json:"damage,omitempty"`
}

// An Index is an archive's summary, and its table once that is needed.
type Index struct {
	Summary
	// Source is the archive.
	Source source.Source

	// Verify, if the format sets it, must pass before the table is used.
	Verify func(context.Context, *Table) error

	saved   *index.Index
	foreign bool
	table   lazy.Value[*Table]
}

func versioned(kind index.Kind, version int) index.Kind {
	kind.Name = fmt.Sprintf("members.%d.%s", version, kind.Name)
	return kind
}

// Open returns the index of the archive src. If none is saved, scan adds its
// members, and may take them from a table of version 1 of one of the earlier kinds.
func Open(ctx context.Context, store *index.Store, src source.Source, kind index.Kind, scan func(context.Context, *Builder) error, earlier ...index.Kind) (*Index, error) {
	kind = versioned(kind, tableVersion)
	old := findEarlier(ctx, store, src, kind, earlier)
	inherits := old != nil && old.Foreign()
	if inherits {
		// It is as much in doubt as the old one, and must not outlive its use.
		kind.Name += fmt.Sprintf(" from %x", old.Checksum())
	}
	saved, err := store.OpenLarge(ctx, src, kind, func(ctx context.Context, scratch *index.Scratch) ([][]byte, error) {
		b := newBuilder(src, scratch, old)
		if err := scan(ctx, b); err != nil {
			return nil, err
		}
		return b.finish()
	})
	if err != nil {
		return nil, err
	}
	x := &Index{Source: src, saved: saved, foreign: inherits || saved.Foreign()}
	if json.Unmarshal(saved.Summary(), &x.Summary) != nil || !x.plausible() {
		return nil, errBadIndex(src)
	}
	return x, nil
}

// findEarlier returns a table of version 1, unless one of today's kind is saved.
func findEarlier(ctx context.Context, store *index.Store, src source.Source, kind index.Kind, earlier []index.Kind) *index.Index {
	if _, current := store.Find(ctx, src, kind); current {
		return nil
	}
	for _, kind := range earlier {
		if old, found := store.Find(ctx, src, versioned(kind, 1)); found {
			return old
		}
	}
	return nil
}

func (s *Summary) plausible() bool {
	return 0 <= s.Samples && s.Samples < s.Entries && 0 <= s.Files && s.Files < s.Entries && s.Entries <= maxEntries
}

func errBadIndex(src source.Source) error {
	return fault.Damagedf("%s: its saved index is not valid; remove the index directory", src.Name())
}

// Warnings returns what the scan found.
func (x *Index) Warnings() []error {
	var warnings []error
	for _, n := range x.Notes {
		errorf := fmt.Errorf
		if n.Damage {
			errorf = fault.Damagedf
		}
		warnings = append(warnings, errorf("%s: %s", x.Source.Name(), n.Text))
	}
	return warnings
}

// Damaged reports that the archive had, or may have had, members that the table lacks.
func (s *Summary) Damaged() bool {
	return slices.ContainsFunc(s.Notes, func(n note) bool { return n.Damage })
}

// Foreign reports that the table may describe another file with the same fingerprint.
func (x *Index) Foreign() bool { return x.foreign }

// Table returns the table, and loads it on the first call.
func (x *Index) Table(ctx context.Context) (*Table, error) {
	return x.table.Get(ctx, func(ctx context.Context) (*Table, error) {
		t, err := x.tableIn(x.saved.Sections(ctx))
		if err == nil && x.Verify != nil {
			err = x.Verify(ctx, t)
		}
		return t, err
	})
}

func (x *Index) tableIn(sections [][]byte, err error) (*Table, error) {
	if err != nil {
		return nil, err
	}
	t, ok := tableOf(sections)
	if !ok || int64(t.Len()) != x.Entries || int64(t.Samples()) != x.Samples {
		return nil, errBadIndex(x.Source)
	}
	return t, nil
}

// tableOf checks all that the table's methods rely on. A checksum shows that a
// file is as it was written, and not that its writer was sound.
func tableOf(sections [][]byte) (*Table, bool) {
	if len(sections) != numberOfSections {
		return nil, false
	}
	numbers := func(section int) []uint32 { return index.Slice[uint32](sections[section]) }
	t := &Table{
		entries: index.Slice[Entry](sections[entrySection]), text: sections[textSection],
		slots: numbers(slotSection), children: numbers(childSection),
		samples: numbers(sampleSection), fields: numbers(fieldSection), links: numbers(linkSection),
		leftOut: index.Slice[uint64](sections[leftOutSection]),
	}
	return t, t.validEntries() && t.validSlots() && t.validChildren() && t.validSamples()
}

func (t *Table) validEntries() bool {
	for i := range t.entries {
		e := &t.entries[i]
		switch {
		case e.text > uint64(len(t.text)) || uint64(e.nameSize)+uint64(e.extraSize) > uint64(len(t.text))-e.text,
			int(e.parent) >= max(i, 1), int(e.links) >= len(t.links), e.Size < 0, e.Offset < 0, e.Stored < 0, e.Type > Symlink,
			e.Type == Directory && (e.Offset > e.Stored || e.Stored > int64(len(t.children))):
			return false
		}
	}
	return len(t.entries) > 0 && t.entries[Root].Type == Directory
}

func (t *Table) validSlots() bool {
	return bits.OnesCount(uint(len(t.slots))) == 1 && slices.Contains(t.slots, 0) &&
		!slices.ContainsFunc(t.slots, func(slot uint32) bool { return int(slot&t.slots.mask()) >= t.Len() })
}

// validChildren also rules out cycles, since every child follows its parent.
func (t *Table) validChildren() bool {
	for dir := range uint32(t.Len()) {
		if t.entries[dir].Type != Directory {
			continue
		}
		for _, child := range t.Children(dir) {
			if child == Root || int(child) >= t.Len() || t.Parent(child) != dir {
				return false
			}
		}
	}
	return true
}

func (t *Table) validSamples() bool {
	for i := 1; i < len(t.samples); i++ {
		if t.samples[i] <= t.samples[i-1] {
			return false
		}
	}
	return len(t.samples) > 0 && int(t.samples[len(t.samples)-1]) == len(t.fields) &&
		!slices.ContainsFunc(t.fields, func(i uint32) bool { return int(i) >= t.Len() || t.entries[i].Type != Regular })
}
