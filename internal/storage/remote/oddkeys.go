package remote

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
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
	_, isS3 := d.at.(s3Address)
	return isS3 && (strings.Contains(rel, slashEscape) || strings.Contains(rel, "~2E"))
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

// named gives each item of a listing its own name, and sorts them by it.
func (d *dir) named(items []item) []item {
	_, isS3 := d.at.(s3Address)
	files, dirs := map[string]item{}, map[string]bool{}
	for _, it := range items {
		if it.isDir {
			dirs[it.part] = true
		} else {
			files[it.part] = it
		}
	}
	var all []item
	for _, it := range items {
		file, isFile := files[it.part]
		clash := isFile && dirs[it.part]
		escaped, isOdd := partEscapes[it.part]
		switch {
		case it.part == "" && !it.isDir && it.version == nil, clash && !it.isDir && it.version == nil:
			continue // an empty object that marks a directory
		case isS3 && isOdd:
			it.name = escaped
		case clash && it.isDir && file.version != nil:
			it.name = it.part + slashEscape
		default:
			it.name = it.part
		}
		_, isTaken := files[it.name]
		if !isPlain(it.name) || it.name != it.part && (isTaken || dirs[it.name] || !it.isDir && dirs[it.part] || it.part == "" && !it.isDir) {
			d.client.Log.Warnf("%s: %q is left out, as no path can stand for it; copy it to another key", d.Name(), it.part)
			continue
		}
		all = append(all, it)
	}
	slices.SortFunc(all, func(a, b item) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(all, func(a, b item) bool { return a.name == b.name })
}

// isPlain reports whether a directory can have an entry of that name.
func isPlain(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
