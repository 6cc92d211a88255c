package nodes

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/natural"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/nodes/internal/stack"
)

// openInside returns what NAME.d stands for in dir.
func (t *Tree) openInside(dir node.Dir, name string) (node.Node, error) {
	child, err := dir.Lookup(name)
	if err != nil {
		return nil, err
	}
	if link, ok := child.(node.Link); ok {
		mirrored, ok := dir.(*mirrorDir)
		if !ok {
			return linkInside(link), nil
		}
		return mirrored.insideLink(name, link), nil
	}
	place, err := placeOf(dir, child, name)
	if err != nil {
		return nil, err
	}
	return t.inside(place)
}

// linkInside opens a link's target by leading to its NAME.d.
func linkInside(link node.Link) node.Link {
	attr, _ := link.Attr()
	return node.NewLink(strings.TrimRight(link.Target(), "/")+node.OpenSuffix, attr.ModTime)
}

// inside shows a file or directory as a dataset. A file that is none has no NAME.d.
func (t *Tree) inside(place source.Place) (node.Dir, error) {
	ds, err := t.openPlace(place, "")
	if place.File == nil && errors.Is(err, formats.ErrUnknown) {
		ds, err = t.openFolder(place)
	} else if errors.Is(err, formats.ErrUnknown) {
		return nil, fault.Missingf("%w", err)
	}
	if err != nil {
		return nil, node.Unreadable(err)
	}
	return t.show(ds, site{modTime: modTimeOf(place)})
}

func (t *Tree) lazyInside(place source.Place) node.Dir {
	return node.Lazy(modTimeOf(place), func() (node.Dir, error) { return t.inside(place) })
}

// openPlace is Env.Open, except that a dataset's directory in the tree is that dataset.
func (t *Tree) openPlace(place source.Place, format string) (formats.Dataset, error) {
	if shown, err := datasetAt(place); err != nil {
		return nil, err
	} else if shown != nil {
		return shown.dataset, nil
	}
	return t.env.Open(formats.Input{Place: place}, format)
}

func (t *Tree) opener(format string) stack.Opener {
	return func(place source.Place) (formats.Dataset, error) { return t.openPlace(place, format) }
}

// datasetAt returns the dataset's directory in the tree that a place is, or nil.
func datasetAt(place source.Place) (*datasetDir, error) {
	inTree, ok := place.Dir.(*treeDir)
	if !ok || place.File != nil {
		return nil, nil
	}
	dir, err := node.Resolve(inTree.dir)
	shown, _ := dir.(*datasetDir)
	return shown, err
}

// openFolder returns a folder's archives or record files as shards, and else its stack.
func (t *Tree) openFolder(folder source.Place) (formats.Dataset, error) {
	places, err := contentsOf(folder)
	if err != nil {
		return nil, err
	}
	var parts []formats.Dataset
	var partPlaces []source.Place
	opened := make([]formats.Dataset, len(places))
	// A long folder of pictures is not opened twice: one of each ending stands for the rest.
	plain := map[string]bool{}
	for i, place := range places {
		ending := path.Ext(place.Base)
		if plain[ending] {
			continue
		}
		ds, err := t.openPlace(place, "")
		opened[i] = ds
		switch {
		case hasSamples(ds):
			parts, partPlaces = append(parts, ds), append(partPlaces, place)
		case err == nil:
			plain[ending] = ending != ""
		case !errors.Is(err, formats.ErrUnknown):
			return nil, err
		}
	}
	if err := checkSiblings(places, opened); err != nil {
		return nil, err
	}
	if shards, ok := formats.Join(partPlaces, parts); ok {
		return shards, nil
	} else if len(parts) > 0 {
		return nil, fault.Unsupportedf("%s: it holds both archives and record files; name the shards with a glob", folder.Name())
	}
	return stack.Stack(t.env, places, t.opener(""))
}

func hasSamples(ds formats.Dataset) bool {
	switch ds.(type) {
	case *formats.Archive, *formats.Records:
		return true
	}
	return false
}

// contentsOf returns what a folder stands for, in natural order: its files, or
// if it has none its directories, less those with a leading dot.
func contentsOf(folder source.Place) ([]source.Place, error) {
	entries, err := folder.Dir.List()
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e source.Entry) bool { return strings.HasPrefix(e.Name, ".") })
	if slices.ContainsFunc(entries, func(e source.Entry) bool { return !e.IsDir }) {
		entries = slices.DeleteFunc(entries, func(e source.Entry) bool { return e.IsDir })
	}
	if len(entries) == 0 {
		return nil, fault.Unsupportedf("%s: the folder is empty", folder.Name())
	}
	slices.SortFunc(entries, func(a, b source.Entry) int { return natural.Compare(a.Name, b.Name) })
	return inParallel(entries, func(e source.Entry) (source.Place, error) { return source.Find(folder.Dir, e.Name) })
}

// modTimeOf returns when the newest of the places was written.
func modTimeOf(places ...source.Place) (newest time.Time) {
	for _, place := range places {
		modTime := source.TraitsOf(place.File).ModTime
		if inTree, ok := place.Dir.(*treeDir); ok && place.File == nil {
			attr, _ := inTree.dir.Attr()
			modTime = attr.ModTime
		} else if place.File == nil {
			modTime = storedAttr(place.Dir, ".", node.Attr{Mode: fs.ModeDir}).ModTime
		}
		if modTime.After(newest) {
			newest = modTime
		}
	}
	return newest
}
