// Package glob expands wildcards as a shell does, in any kind of directory: a
// folder, a prefix in a bucket, or a directory of the tree. Start at Expand.
//
// doublestar matches the names. Its own walk is not used, since it cannot ask a
// bucket for only the keys with a prefix, nor reach names that are not listed.
package glob

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/natural"
)

// special are the characters that keep a name from standing for itself.
const special = `*?[\`

// IsPattern reports whether text has a wildcard.
func IsPattern(text string) bool { return strings.ContainsAny(text, "*?[") }

// Prefix returns what every name that matches pattern begins with.
func Prefix(pattern string) string {
	if wild := strings.IndexAny(pattern, special); wild >= 0 {
		return pattern[:wild]
	}
	return pattern
}

// Package braces has expanded the lists, so a brace that is left stands for itself.
var escapeBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

// Match reports whether one name fits a pattern. A wildcard does not match a leading dot.
func Match(pattern, name string) bool {
	if strings.HasPrefix(name, ".") && !strings.HasPrefix(pattern, ".") {
		return false
	}
	return doublestar.MatchUnvalidated(escapeBraces.Replace(pattern), name)
}

// AnyDepth, as a whole part of a pattern, stands for zero or more directories.
const AnyDepth = "**"

// A Lister returns names in dir, among them all that may match pattern. If dirsOnly is
// set it leaves out the files, and for AnyDepth also links, which could lead in a circle.
// A dir that is absent is fs.ErrNotExist.
type Lister func(dir, pattern string, dirsOnly bool) ([]string, error)

// Expand returns the paths that fit a slash-separated pattern, in natural order at
// each level. Until an AnyDepth, a part with no wildcard is taken on trust, so a path that
// ends in one may not exist. A final AnyDepth stands for the files at every depth.
// A directory that cannot be listed is an error.
func Expand(pattern string, list Lister) (paths []string, err error) {
	paths = []string{"."}
	if path.IsAbs(pattern) {
		paths[0] = "/"
	}
	parts := strings.FieldsFunc(pattern, func(c rune) bool { return c == '/' })
	onlyFiles := len(parts) > 0 && parts[len(parts)-1] == AnyDepth
	if onlyFiles {
		parts = append(parts, "*")
	}
	var walked map[string]bool // by the last AnyDepth
	for i, part := range parts {
		if part == AnyDepth {
			if paths, walked, err = walk(paths, list); err != nil {
				return nil, err
			}
			continue
		}
		var next []string
		for _, dir := range paths {
			names := []string{part}
			if strings.ContainsAny(part, special) || walked != nil && part != "." && part != ".." {
				if names, err = matches(dir, part, i+1 < len(parts), list); err != nil {
					return nil, err
				}
			}
			for _, name := range names {
				next = append(next, path.Join(dir, name))
			}
		}
		paths = next
	}
	if walked != nil {
		paths = slices.DeleteFunc(paths, func(path string) bool { return onlyFiles && walked[path] })
		slices.SortFunc(paths, natural.Compare)
		paths = slices.Compact(paths)
	}
	return paths, nil
}

// walk returns tops and the directories below them that are not hidden, each once, as a list and as a set.
func walk(tops []string, list Lister) (dirs []string, seen map[string]bool, _ error) {
	seen = map[string]bool{}
	for queue := tops; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if seen[dir] {
			continue
		}
		names, err := list(dir, AnyDepth, true)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		dirs, seen[dir] = append(dirs, dir), true
		for _, name := range names {
			if !strings.HasPrefix(name, ".") {
				queue = append(queue, path.Join(dir, name))
			}
		}
	}
	return dirs, seen, nil
}

func matches(dir, pattern string, dirsOnly bool, list Lister) ([]string, error) {
	names, err := list(dir, pattern, dirsOnly)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case slices.Contains(names, pattern): // such as "scan[1]"
		return []string{pattern}, nil
	case !doublestar.ValidatePattern(escapeBraces.Replace(pattern)):
		return nil, fault.Usagef("%s: %w; write \\[ for a bracket that stands for itself", path.Join(dir, pattern), doublestar.ErrBadPattern)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !Match(pattern, name) })
	slices.SortFunc(names, natural.Compare)
	return names, nil
}
