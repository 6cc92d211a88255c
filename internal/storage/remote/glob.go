package remote

import (
	"context"
	"path"
	"slices"

	"github.com/arrayfs/arrayfs/internal/names/glob"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// glob returns what matches a pattern below d. Only names that begin as a pattern does are listed.
func (d *dir) glob(ctx context.Context, pattern string) (places []source.Place, err error) {
	listed := map[string]item{}
	var below func(rel string) *dir
	below = func(rel string) *dir {
		if rel == "." {
			return d
		}
		part := path.Base(rel)
		if it, ok := listed[rel]; ok {
			part = it.Part
		}
		return d.below(below(path.Dir(rel)).at.child(part, true))
	}
	list := func(rel, pattern string, dirsOnly bool) (names []string, err error) {
		in := below(rel)
		items, err := in.items(ctx, glob.Prefix(pattern))
		if dirsOnly {
			items = slices.DeleteFunc(items, func(it item) bool { return !it.IsDir })
		}
		for _, it := range in.named(items) {
			names, listed[path.Join(rel, it.name)] = append(names, it.name), it
		}
		return names, err
	}
	matches, err := glob.Expand(pattern, list)
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		if _, ok := listed[match]; !ok { // its last part has no wildcard
			if _, err := list(path.Dir(match), path.Base(match), false); err != nil {
				return nil, err
			}
		}
		if it, ok := listed[match]; ok && it.IsDir {
			places = append(places, below(match).place())
		} else if ok {
			parent := below(path.Dir(match))
			file, err := parent.listed(ctx, it)
			if err != nil {
				return nil, err
			}
			place, err := parent.filePlace(ctx, file, it.name)
			if err != nil {
				return nil, err
			}
			places = append(places, place)
		}
	}
	return places, nil
}
