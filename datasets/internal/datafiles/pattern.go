package datafiles

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/internal/listing"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	wildcards = "*?["
	// maxPattern bounds the length of a pattern.
	maxPattern = 4096
	// maxTried bounds the names that the patterns of one config are tried on, together.
	maxTried = 20_000_000
)

// ignored are the files that describe a dataset. Only a pattern that ends in one's name matches it.
var ignored = []string{"README.md", "config.json", "dataset_info.json", "dataset_infos.json", "dummy_data.zip", "dataset_dict.json"}

// A matcher resolves patterns as fsspec does: * ? and [] stay within a name, and ** is any
// number of names. They are not those of package glob, which has escapes and hides dots.
type matcher struct {
	tree  *listing.Tree
	tried int
}

// match returns the files that a pattern matches in dir, sorted by their bytes.
// One with no wildcard is returned whether or not it exists.
func (m *matcher) match(ctx context.Context, dir, pattern string) ([]string, error) {
	whole := path.Join(dir, pattern)
	switch m.tried += len(whole); { // Aliases can repeat a long pattern.
	case m.tried > maxTried:
		return nil, m.failure(nil)
	case len(whole) > maxPattern:
		return nil, refusef("the path %.80q is past the limit of %d bytes", pattern, maxPattern)
	case !filepath.IsLocal(whole) || path.IsAbs(pattern) || strings.Contains(pattern, "://") || strings.Contains(dir, "://"):
		return nil, refusef("the path %.200q leads out of the folder; name such files as sources, as in train=PATH", strings.TrimPrefix(dir+"/"+pattern, "./"))
	case !strings.ContainsAny(whole, wildcards):
		return []string{whole}, nil
	}
	files, err := m.search(ctx, strings.Split(whole, "/"))
	if err != nil {
		return nil, err
	}
	wanted := concealed(whole)
	files = slices.DeleteFunc(files, func(file string) bool {
		base := path.Base(file)
		return concealed(file) != wanted || slices.Contains(ignored, base) && base != path.Base(whole)
	})
	slices.Sort(files)
	return files, nil
}

// concealed counts the hidden names in a path, and the folders that begin with two
// underscores. A file matches only a pattern that spells out as many of each.
func concealed(name string) [2]int {
	return [2]int{strings.Count("/"+name, "/."), strings.Count("/"+path.Dir(name), "/__")}
}

// search lists only the directories that the pattern can lead through.
func (m *matcher) search(ctx context.Context, parts []string) (files []string, err error) {
	first := slices.IndexFunc(parts, func(part string) bool { return strings.ContainsAny(part, wildcards) })
	dirs := []string{path.Join(".", path.Join(parts[:first]...))}
	for i := first; i < len(parts) && err == nil; i++ {
		if parts[i] == "**" {
			return m.searchBelow(ctx, dirs, parts)
		}
		var name *regexp.Regexp
		if name, err = compile(parts[i : i+1]); err == nil {
			files, dirs, err = m.tree.Level(ctx, dirs, func(entry source.Entry) bool { return m.try() && name.MatchString(entry.Name) })
		}
	}
	return files, m.failure(err)
}

func (m *matcher) searchBelow(ctx context.Context, dirs, parts []string) ([]string, error) {
	whole, err := compile(parts)
	if err != nil {
		return nil, err
	}
	wanted := concealed(path.Join(parts...))
	files, err := m.tree.Below(ctx, dirs, func(entry source.Entry) bool {
		own := concealed(entry.Name + "/x")
		return m.try() && (!entry.IsDir || own[0] <= wanted[0] && own[1] <= wanted[1])
	})
	return slices.DeleteFunc(files, func(file string) bool { return !whole.MatchString(file) }), m.failure(err)
}

func (m *matcher) try() bool {
	m.tried++
	return m.tried <= maxTried
}

func (m *matcher) failure(err error) error {
	if err == nil && m.tried > maxTried {
		return refusef("its patterns are past the limit of %d names to try; name the shards as sources, as in train='GLOB'", maxTried)
	}
	return err
}

// token is a run of stars, a set, or one character.
var token = regexp.MustCompile(`(?s)\*+|\[(?:!.|[^!])[^\]]*\]|.`)

// compile returns the expression for the names of a pattern.
func compile(parts []string) (*regexp.Regexp, error) {
	var text strings.Builder
	for i, part := range parts {
		switch last := i == len(parts)-1; {
		case part == "**" && last:
			text.WriteString(".*")
		case part == "**":
			text.WriteString("(?:.+/)?")
		case strings.Contains(part, "**"):
			return nil, refusef("in the pattern %.200q, ** is not a whole name; write **/*", part)
		default:
			if text.WriteString(token.ReplaceAllStringFunc(part, translate)); !last {
				text.WriteString("/")
			}
		}
	}
	compiled, err := regexp.Compile("(?s)^" + text.String() + "$")
	if err != nil {
		return nil, refusef("%.200q is no valid pattern", path.Join(parts...))
	}
	return compiled, nil
}

func translate(token string) string {
	switch {
	case token[0] == '*':
		return "[^/]*"
	case token == "?":
		return "[^/]"
	case token[0] != '[' || token == "[":
		return regexp.QuoteMeta(token)
	}
	set, negated := strings.CutPrefix(token[1:len(token)-1], "!")
	if negated {
		return fmt.Sprintf("[^%s]", regexp.QuoteMeta(set))
	}
	return fmt.Sprintf("[%s]", regexp.QuoteMeta(set))
}
