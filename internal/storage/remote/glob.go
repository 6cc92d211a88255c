package remote

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/names/glob"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// glob returns what matches a pattern below d. Only names that begin as a pattern does are listed.
func (d *dir) glob(ctx context.Context, pattern string) (places []source.Place, err error) {
	listed, tree := map[string]item{}, map[string][]item{}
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
		items, isKnown := tree[in.at.key]
		if !isKnown && pattern == glob.AnyDepth {
			err = in.listTree(ctx, tree)
			items = tree[in.at.key]
		} else if !isKnown {
			items, err = in.items(ctx, glob.Prefix(pattern))
		}
		if dirsOnly && pattern != glob.AnyDepth { // so that a directory keeps a name that a file shares
			items = slices.DeleteFunc(slices.Clone(items), func(it item) bool { return !it.IsDir })
		}
		for _, it := range in.named(items) {
			if listed[path.Join(rel, it.name)] = it; it.IsDir || !dirsOnly {
				names = append(names, it.name)
			}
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

// listTree adds the items of d and of every directory below it to tree, by their
// directories' keys. One listing of all keys takes fewer requests than one for each directory.
func (d *dir) listTree(ctx context.Context, tree map[string][]item) error {
	tree[d.at.key] = nil
	return d.pages(ctx, backend.Query{Deep: true, Limit: backend.PageSize}, func(p backend.Page) bool {
		for _, it := range p.Items {
			in := d.at.key
			for part, rest, more := strings.Cut(it.Part, "/"); more; part, rest, more = strings.Cut(rest, "/") {
				sub := in + part + "/"
				if _, known := tree[sub]; !known {
					tree[in], tree[sub] = append(tree[in], item{Item: backend.Item{Part: part, IsDir: true}}), nil
				}
				in, it.Part = sub, rest
			}
			tree[in] = append(tree[in], item{Item: it})
		}
		return true
	})
}
