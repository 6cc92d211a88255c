package shardname

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Split is a part of a dataset, and the words that name it.
type Split struct {
	Name     string
	Keywords []string
}

// Splits are those that the Hugging Face datasets library knows, in its order.
var Splits = []Split{
	{"train", []string{"train", "training"}},
	{"validation", []string{"validation", "valid", "dev", "val"}},
	{"test", []string{"test", "testing", "eval", "evaluation"}},
}

// CompareSplits puts the known splits first, and the others by name.
func CompareSplits(a, b string) int {
	rank := func(name string) uint { // An unknown one's -1 is the largest.
		return uint(slices.IndexFunc(Splits, func(s Split) bool { return s.Name == name }))
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

var (
	pushed = regexp.MustCompile(`(?s)^([\pL\pN_]+(?:\.[\pL\pN_]+)*)-\d{5}-of-\d{5}.*\.`)
	// caseChange is where a word begins with no separator.
	caseChange = regexp.MustCompile(`([a-z])([A-Z])|([A-Z]{2})([Tt]rain|[Tt]est|[Vv]al)`)
	note       = regexp.MustCompile(`(?i)\.(asc|crc|idx|index|json|lock|log|md|md5|py|sh|sha\d*|sig|txt|ya?ml)$`)
)

// Pushed returns the SPLIT of a name such as SPLIT-00000-of-00003.parquet, or "".
func Pushed(base string) string {
	if parts := pushed.FindStringSubmatch(base); parts != nil {
		return parts[1]
	}
	return ""
}

// IsNote reports a file that is named as a checksum, an index, a script or prose, which lie beside shards.
func IsNote(name string) bool { return note.MatchString(name) }

// splitsIn returns the splits whose keywords are words of a path, in any letter case, as in
// Train-0.tar, testset.tar and VOCtest.tar. PASCAL's trainval is a split of its own.
func splitsIn(name string) (splits []string) {
	lower := strings.ToLower(name)
	if lower != name {
		lower = strings.ToLower(caseChange.ReplaceAllString(name, "$1$3 $2$4"))
	}
	for word := range strings.FieldsFuncSeq(lower, func(c rune) bool { return strings.ContainsRune("/-._ 0123456789", c) }) {
		word = strings.TrimSuffix(strings.TrimSuffix(word, "set"), "data")
		if i := slices.IndexFunc(Splits, func(s Split) bool { return slices.Contains(s.Keywords, word) }); i >= 0 {
			splits = append(splits, Splits[i].Name)
		} else if word == "trainval" {
			splits = append(splits, word)
		}
	}
	return splits
}

// NamesASplit reports whether a keyword is a word of the path.
func NamesASplit(name string) bool { return splitsIn(name) != nil }

// SplitsOf returns the split that each path names, which is "" for one that names none.
// It returns nil unless they name different ones. A word that all share, as in
// eval_train and eval_test, counts only where there is no other.
func SplitsOf(paths []string) []string {
	if len(paths) < 2 {
		return nil
	}
	shared, _ := path.Split(paths[0])
	for _, name := range paths {
		for !strings.HasPrefix(name, shared) {
			shared, _ = path.Split(shared[:len(shared)-1])
		}
	}
	words := make([][]string, len(paths))
	common := splitsIn(paths[0][len(shared):])
	for i, name := range paths {
		words[i] = splitsIn(name[len(shared):])
		common = slices.DeleteFunc(common, func(split string) bool { return !slices.Contains(words[i], split) })
	}
	splits := make([]string, len(paths))
	for i, own := range words {
		if len(own) > 0 {
			splits[i] = own[max(0, slices.IndexFunc(own, func(split string) bool { return !slices.Contains(common, split) }))]
		}
	}
	if len(Distinct(splits)) < 2 {
		return nil
	}
	return splits
}

// Distinct returns each split that is not "" once, in order.
func Distinct(splits []string) []string {
	names := slices.Compact(slices.Sorted(slices.Values(splits)))
	slices.SortFunc(names, CompareSplits)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
