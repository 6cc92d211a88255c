package members

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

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

// Stem returns the last part of a sample's key, which holds no dot.
func (t *Table) Stem(sample uint32) string { return t.stem(t.Fields(sample)[0]) }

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
