package nodes

import (
	"context"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/glob"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// layout is the tree as a datasets.Layout.
type layout struct{ *Tree }

// Glob implements datasets.Layout.
func (l layout) Glob(ctx context.Context, container source.Place, ds formats.Dataset, pattern string) ([]source.Place, error) {
	top, err := l.show(ctx, ds, site{origin: datasets.OriginOf(container)})
	if err != nil {
		return nil, err
	}
	places, err := l.globInside(ctx, top, container.Name()+node.OpenSuffix, pattern)
	if err != nil || len(places) != 1 || places[0].File != nil {
		return places, err
	}
	if dir, ok := places[0].Dir.(*treeDir); ok {
		if shown, _ := dir.datasetDir(ctx); shown != nil { // An error shows when the place is opened.
			l.laidOut.Store(shown.dataset, shown)
		}
	}
	return places, nil
}

// globInside returns the places that a path or a pattern leads to from top, which is called name.
func (t *Tree) globInside(ctx context.Context, top node.Dir, name, pattern string) ([]source.Place, error) {
	matches, err := glob.Expand(pattern, func(rel, pattern string, dirsOnly bool) ([]string, error) {
		_, at, err := t.descend(ctx, top, name, rel)
		if dir, ok := at.(node.Dir); ok && err == nil {
			return t.candidates(ctx, dir, pattern, dirsOnly)
		}
		return nil, node.Unreadable(err) // a sample that lacks the directory must not drop out of a stack
	})
	if err == nil && len(matches) == 0 {
		err = fault.Missingf("%s: there is no %q in it; `arrayfs ls` shows what is", name, pattern)
	}
	if err != nil {
		return nil, err
	}
	places := make([]source.Place, len(matches))
	return places, workers.UntilError(ctx, len(matches), workers.Network, func(i int) (err error) {
		places[i], err = t.placeAt(ctx, top, name, matches[i])
		return err
	})
}

// placeAt returns the place at a path below top, which is called name.
func (t *Tree) placeAt(ctx context.Context, top node.Dir, name, rel string) (source.Place, error) {
	parent, at, err := t.descend(ctx, top, name, rel)
	if err != nil {
		return source.Place{}, err
	}
	whole := strings.TrimSuffix(name+"/"+rel, "/.")
	if dir, ok := at.(node.Dir); ok {
		shown, err := sourceDir(dir, whole)
		return source.Place{Dir: shown, Base: path.Base(whole)}, err
	}
	return placeOf(ctx, parent, at, path.Base(whole))
}

// descend returns the node at a path below top, which is called name, and that node's directory.
func (t *Tree) descend(ctx context.Context, top node.Dir, name, rel string) (parent node.Dir, at node.Node, err error) {
	if at = top; rel == "." {
		return nil, top, nil
	}
	for part := range strings.SplitSeq(rel, "/") {
		var isDir bool
		if parent, isDir = at.(node.Dir); !isDir {
			return nil, nil, fault.Missingf("%s: it is not a directory", name)
		}
		if at, err = t.served.Lookup(ctx, parent, part); node.PlainlyAbsent(err) {
			return nil, nil, fault.Missingf("%s: there is no %q in it; `arrayfs ls` shows what is", name, part)
		} else if err != nil {
			return nil, nil, err
		}
		name += "/" + part
	}
	return parent, at, nil
}

// candidates returns the names in dir that a pattern is tried on. A dataset's own
// info.json is not among them, and for a pattern that ends in .d they all do.
func (t *Tree) candidates(ctx context.Context, dir node.Dir, pattern string, dirsOnly bool) (names []string, err error) {
	if _, err := t.served.Lookup(ctx, dir, pattern); !node.PlainlyAbsent(err) {
		return []string{pattern}, node.Unreadable(err)
	}
	if dir, err = node.Resolve(ctx, dir); err != nil {
		return nil, err
	}
	_, isDataset := dir.(*datasetDir)
	err = dir.List(ctx, 0, func(entry node.Entry) bool {
		switch {
		case isDataset && entry.Name == infoName:
		case strings.HasSuffix(pattern, node.OpenSuffix):
			names = append(names, entry.Name+node.OpenSuffix)
		case !dirsOnly, entry.Type.IsDir(), !entry.Type.IsRegular() && pattern != glob.AnyDepth:
			names = append(names, entry.Name)
		}
		return true
	})
	return names, err
}
