package remote

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// Keys need not be paths. A part that no directory could hold is shown with the
// tree's escapes:
//
//	a//b                  a/~2F/b
//	a/./b and a/../b      a/~2E/b and a/~2E./b
//	a/b, where a is a key a~2F/b
const slashEscape = "~2F"

var partEscapes = map[string]string{"": slashEscape, ".": "~2E", "..": "~2E."}

// unescape returns the part of a key that a name may stand for.
func unescape(name string, isDir bool) (part string, ok bool) {
	for part, escaped := range partEscapes {
		if name == escaped {
			return part, isDir || part != ""
		}
	}
	part, ok = strings.CutSuffix(name, slashEscape)
	return part, ok && isDir
}

// mayBeEscaped reports whether a path in d may stand for another key than it spells.
func (d *dir) mayBeEscaped(rel string) bool {
	return d.at.isListed() && (strings.Contains(rel, slashEscape) || strings.Contains(rel, "~2E"))
}

// resolve finds a path part by part. A key that is spelled like an escape wins.
func resolve[T any](ctx context.Context, d *dir, rel string, isDir bool, find func(context.Context, *dir, address) (T, error)) (found T, err error) {
	if first, rest, more := strings.Cut(rel, "/"); more {
		if d, err = resolve(ctx, d, first, true, subAt); err != nil {
			return found, err
		}
		return resolve(ctx, d, rest, isDir, find)
	}
	found, err = find(ctx, d, d.at.child(rel, isDir))
	if part, ok := unescape(rel, isDir); ok && errors.Is(err, fs.ErrNotExist) {
		return find(ctx, d, d.at.child(part, isDir))
	}
	return found, err
}

// An item is part of a listing, with its name in the directory.
type item struct {
	backend.Item
	name string
}

// named gives each item of a listing its own name, and sorts them by it.
func (d *dir) named(items []item) []item {
	files, dirs := map[string]item{}, map[string]bool{}
	for _, it := range items {
		if it.IsDir {
			dirs[it.Part] = true
		} else {
			files[it.Part] = it
		}
	}
	var all []item
	for _, it := range items {
		file, isFile := files[it.Part]
		clash := isFile && dirs[it.Part]
		escaped, isOdd := partEscapes[it.Part]
		switch {
		case it.Part == "" && !it.IsDir && it.Version == nil, clash && !it.IsDir && it.Version == nil:
			continue // an empty object that marks a directory
		case d.at.isListed() && isOdd:
			it.name = escaped
		case clash && it.IsDir && file.Version != nil:
			it.name = it.Part + slashEscape
		default:
			it.name = it.Part
		}
		_, isTaken := files[it.name]
		if !backend.IsPlain(it.name) || it.name != it.Part && (isTaken || dirs[it.name] || !it.IsDir && dirs[it.Part] || it.Part == "" && !it.IsDir) {
			d.client.Log.Warnf("%s: %q is left out, as no path can stand for it; copy it to another key", d.Name(), it.Part)
			continue
		}
		all = append(all, it)
	}
	slices.SortFunc(all, func(a, b item) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(all, func(a, b item) bool { return a.name == b.name })
}
