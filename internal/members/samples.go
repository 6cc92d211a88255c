package members

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// MacFolder holds what macOS adds to a zip file. It is in no sample.
const MacFolder = "__MACOSX"

// Samples returns the number of samples.
func (t *Table) Samples() int { return len(t.samples) - 1 }

// Fields returns the entries of a sample, sorted by Field. There is at least one.
func (t *Table) Fields(sample uint32) []uint32 {
	return t.fields[t.samples[sample]:t.samples[sample+1]]
}

// AppendKey appends a sample's key: its members' path up to the first dot of the base name.
func (t *Table) AppendKey(dst []byte, sample uint32) []byte {
	i := t.Fields(sample)[0]
	dst = t.appendPath(dst, i)
	return dst[:len(dst)-len(t.Name(i))+len(t.stem(i))]
}

func (t *Table) stem(i uint32) string {
	stem, _, _ := strings.Cut(t.Name(i), ".")
	return stem
}

// Field returns what follows the first dot of entry i's name, in lower case.
func (t *Table) Field(i uint32) string {
	_, field, _ := strings.Cut(t.Name(i), ".")
	for j := range len(field) {
		if field[j] >= utf8.RuneSelf {
			// As Python's str.lower, which also leaves bytes that are not UTF-8 alone.
			return cases.Lower(language.Und).String(field)
		}
	}
	return strings.ToLower(field)
}

// FindField returns the entry that holds a field of a sample.
func (t *Table) FindField(sample uint32, field string) (uint32, bool) {
	fields := t.Fields(sample)
	at, found := slices.BinarySearchFunc(fields, field, func(i uint32, field string) int {
		return strings.Compare(t.Field(i), field)
	})
	if !found {
		return 0, false
	}
	return fields[at], true
}

func (b *Builder) gatherSamples() {
	t := &b.table
	sampleOf, counts := b.numberSamples()

	t.samples = make([]uint32, len(counts)+1)
	for sample, count := range counts {
		t.samples[sample+1] = t.samples[sample] + count
	}
	fields := make([]uint32, t.samples[len(counts)])
	next := counts // reused, for where each sample's next field goes
	copy(next, t.samples)
	for i, sample := range sampleOf {
		if sample < inMacFolder {
			fields[next[sample]] = uint32(i)
			next[sample]++
		}
	}

	t.fields = fields[:0]
	for sample, end := range next {
		own := fields[t.samples[sample]:end]
		t.samples[sample] = uint32(len(t.fields))
		t.fields = append(t.fields, b.lastOfEachField(own)...)
	}
	t.samples[len(next)] = uint32(len(t.fields))
}

func (b *Builder) lastOfEachField(entries []uint32) []uint32 {
	t := &b.table
	slices.SortFunc(entries, func(i, j uint32) int {
		return cmp.Or(strings.Compare(t.Field(i), t.Field(j)), cmp.Compare(b.order[j], b.order[i]))
	})
	return slices.CompactFunc(entries, func(i, j uint32) bool { return t.Field(i) == t.Field(j) })
}

// What numberSamples gives an entry that is in no sample.
const (
	inMacFolder = 1<<32 - 2
	inNoSample  = 1<<32 - 1
)

// numberSamples returns the sample of each entry, and each sample's number of entries.
func (b *Builder) numberSamples() (sampleOf, counts []uint32) {
	t := &b.table
	sampleOf = make([]uint32, t.Len())
	firsts := make(slots, len(t.slots)) // each sample's first entry, by its key
	for i := range uint32(t.Len()) {
		e, name := &t.entries[i], t.Name(i)
		dot := strings.IndexByte(name, '.')
		switch {
		case sampleOf[e.parent] == inMacFolder || e.parent == Root && name == MacFolder:
			sampleOf[i] = inMacFolder
			continue
		case e.Type != Regular || dot <= 0:
			sampleOf[i] = inNoSample
			continue
		}
		hash := uint32(mix(uint64(e.parent), name[:dot]))
		at, first := firsts.find(hash, func(j uint32) bool { return t.Parent(j) == e.parent && t.stem(j) == name[:dot] })
		if first == Root {
			firsts.set(at, hash, i)
			first, sampleOf[i] = i, uint32(len(counts))
			counts = append(counts, 0)
		}
		sampleOf[i] = sampleOf[first]
		counts[sampleOf[i]]++
	}
	return sampleOf, counts
}
