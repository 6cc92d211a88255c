package members

import (
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/index"
)

// MacFolder holds what macOS adds to a zip file, and metaFolder what describes a
// WebDataset shard. Nothing in them is in a sample.
const MacFolder, metaFolder = "__MACOSX", "__meta__"

// hasField reports whether a base name splits into a key and a field.
func hasField(name string) bool { return strings.IndexByte(name, '.') > 0 }

// A grouper gives each member its sample. A run is neighbours with one key. It
// joins the latest sample of that key, unless that has one of its fields.
//
// A position is a place in members. Position 0 is unused, as slots cannot hold it.
type grouper struct {
	table    *Table
	scratch  *index.Scratch
	members  []uint32 // the entries that are in samples, in stored order
	sampleOf []uint32 // by position
	counts   []uint32 // of each sample's members
	latest   slots    // by key, the position at which its latest sample begins; nil if stems ascend
	repeated bool     // a key has two samples

	// Few keys have a second run, so only their samples have their fields in
	// taken. Such a sample is resumed.
	taken   slots
	resumed []bool
}

// gatherSamples fills in the table's samples, and what the summary says of them.
func (b *Builder) gatherSamples() {
	t := &b.table
	g := grouper{table: t, scratch: b.scratch, members: b.sampleMembers()}
	g.sampleOf = index.Make[uint32](b.scratch, len(g.members))
	if !g.stemsAscend() {
		g.latest = slotsFor(len(g.members))
	}
	for start, end := 1, 2; start < len(g.members); start, end = end, end+1 {
		for end < len(g.members) && t.sameKey(g.members[start], g.members[end]) {
			end++
		}
		g.addRun(start, end)
	}
	g.gatherFields()

	s := &b.summary
	s.Samples, s.DistinctStems = int64(t.Samples()), g.latest == nil || !g.repeated && t.hasDistinctStems(g.latest)
	for _, i := range t.fields {
		if t.entries[i].Flags&Replaced != 0 {
			s.Replaced++
		}
	}
}

// sampleMembers drops from b.stored what is in no sample.
func (b *Builder) sampleMembers() []uint32 {
	t := &b.table
	kept := b.stored[:1]
	for position, i := range b.stored {
		e := &t.entries[i]
		if e.Type == Regular && b.positions[i] == uint32(position) && t.entries[e.parent].Flags&filesOnly == 0 && hasField(t.Name(i)) {
			kept = append(kept, i)
		}
	}
	return kept
}

func (t *Table) sameKey(i, j uint32) bool {
	return t.Parent(i) == t.Parent(j) && t.stem(i) == t.stem(j)
}

// stemsAscend reports that each run has a greater stem than the one before, as
// most writers number them. Then none comes again, and no key need be hashed.
func (g *grouper) stemsAscend() bool {
	t := g.table
	var last string
	var parent uint32
	for _, i := range g.members[1:] {
		stem := t.stem(i)
		if stem < last || stem == last && t.Parent(i) != parent {
			return false
		}
		last, parent = stem, t.Parent(i)
	}
	return true
}

// sampleFor returns the sample of a run, which may be the next new one.
func (g *grouper) sampleFor(start, end int) uint32 {
	if g.latest != nil {
		t, i := g.table, g.members[start]
		hash := uint32(mix(uint64(t.Parent(i)), t.stem(i)))
		at, first := g.latest.find(hash, func(position uint32) bool { return t.sameKey(g.members[position], i) })
		if first != 0 && g.resume(int(first), start, end) {
			return g.sampleOf[first]
		}
		g.repeated = g.repeated || first != 0
		g.latest.set(at, hash, uint32(start))
	}
	g.counts = index.Append(g.scratch, g.counts, 0)
	return uint32(len(g.counts) - 1)
}

func (g *grouper) addRun(start, end int) {
	sample := g.sampleFor(start, end)
	for position := start; position < end; position++ {
		g.sampleOf[position] = sample
	}
	g.counts[sample] += uint32(end - start)
}

// resume adds the fields of a run to the sample that begins at first, and
// reports true, unless that has one of them.
func (g *grouper) resume(first, start, end int) bool {
	if g.taken == nil {
		g.taken, g.resumed = slotsFor(len(g.members)), index.Make[bool](g.scratch, len(g.members))
	}
	sample := g.sampleOf[first]
	if !g.resumed[sample] {
		g.resumed[sample] = true
		g.take(sample, first, first+int(g.counts[sample]))
	}
	for position := start; position < end; position++ {
		if _, _, found := g.findField(sample, position); found {
			return false
		}
	}
	g.take(sample, start, end)
	return true
}

func (g *grouper) take(sample uint32, start, end int) {
	for position := start; position < end; position++ {
		g.sampleOf[position] = sample
		at, hash, _ := g.findField(sample, position)
		g.taken.set(at, hash, uint32(position))
	}
}

func (g *grouper) findField(sample uint32, position int) (at, hash uint32, found bool) {
	field := g.table.Field(g.members[position])
	hash = uint32(mix(uint64(sample), field))
	at, other := g.taken.find(hash, func(other uint32) bool {
		return g.sampleOf[other] == sample && g.table.Field(g.members[other]) == field
	})
	return at, hash, other != 0
}

// gatherFields lays the entries of each sample side by side.
func (g *grouper) gatherFields() {
	t := g.table
	t.samples = index.Make[uint32](g.scratch, len(g.counts)+1)
	for sample, count := range g.counts {
		t.samples[sample+1] = t.samples[sample] + count
	}
	fields := index.Make[uint32](g.scratch, len(g.members)-1)
	next := g.counts // reused, for where each sample's next field goes
	copy(next, t.samples)
	for position := 1; position < len(g.members); position++ {
		sample := g.sampleOf[position]
		fields[next[sample]] = g.members[position]
		next[sample]++
	}

	t.fields = fields[:0]
	for sample, end := range next {
		own := fields[t.samples[sample]:end]
		t.samples[sample] = uint32(len(t.fields))
		t.fields = append(t.fields, t.lastOfEachField(own)...)
	}
	t.samples[len(next)] = uint32(len(t.fields))
}

// lastOfEachField sorts entries, which are in stored order, by field.
func (t *Table) lastOfEachField(entries []uint32) []uint32 {
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(i, j uint32) int { return strings.Compare(t.Field(i), t.Field(j)) })
	return slices.CompactFunc(entries, func(i, j uint32) bool { return t.Field(i) == t.Field(j) })
}

// hasDistinctStems is for a table whose keys all differ. It overwrites seen.
func (t *Table) hasDistinctStems(seen slots) bool {
	if !slices.ContainsFunc(t.fields, func(i uint32) bool { return t.Parent(i) != t.Parent(t.fields[0]) }) {
		return true
	}
	clear(seen)
	for sample := range uint32(t.Samples()) {
		stem := t.Stem(sample)
		hash := uint32(mix(0, stem))
		at, other := seen.find(hash, func(other uint32) bool { return t.Stem(other-1) == stem })
		if other != 0 {
			return false
		}
		seen.set(at, hash, sample+1)
	}
	return true
}
