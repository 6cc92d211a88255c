package datasets

import (
	"slices"
	"strings"
	"unicode"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
)

// collations give the keys by which shells sort a glob. The locale decides
// whether letter case and punctuation count.
var collations = []func(string) string{
	func(name string) string { return name },
	strings.ToLower,
	func(name string) string {
		return strings.Map(func(c rune) rune {
			if unicode.IsLetter(c) || unicode.IsDigit(c) {
				return unicode.ToLower(c)
			}
			return -1
		}, name)
	},
}

// checkOrder refuses sources that a shell has put out of their numbers' order:
// all of them, or a run of like names that one of several globs gave.
func checkOrder(sources []string) error {
	err := checkRun(sources)
	for start, end := 0, 1; err == nil && end <= len(sources); end++ {
		if end == len(sources) || natural.Pattern(sources[end]) != natural.Pattern(sources[start]) {
			err, start = checkRun(sources[start:end]), end
		}
	}
	return err
}

func checkRun(names []string) error {
	byShell := slices.ContainsFunc(collations, func(key func(string) string) bool {
		return slices.IsSortedFunc(names, func(a, b string) int { return strings.Compare(key(a), key(b)) })
	})
	if !byShell || slices.IsSortedFunc(names, natural.Compare) {
		return nil
	}
	for i := 1; i < len(names); i++ {
		if a, b := names[i-1], names[i]; natural.Compare(strings.ToLower(a), strings.ToLower(b)) > 0 {
			return fault.Usagef("%s comes before %s, as a shell sorts them; quote the glob for natural order, or pass --keep-order",
				remote.Redact(a), remote.Redact(b))
		}
	}
	return nil
}
