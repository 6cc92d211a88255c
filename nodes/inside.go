package nodes

import (
	"errors"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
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
	return t.show(ds, site{origin: originOf(place)})
}

func (t *Tree) lazyInside(place source.Place) node.Dir {
	return node.Lazy(originOf(place), func() (node.Dir, error) { return t.inside(place) })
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

// originOf returns the origin of the places' files, and of their directories themselves.
func originOf(places ...source.Place) (origin source.Origin) {
	for _, place := range places {
		if place.File != nil {
			origin = origin.With(place.Origin())
		} else {
			origin = origin.With(source.OriginOfDir(place.Dir))
		}
	}
	return origin
}
