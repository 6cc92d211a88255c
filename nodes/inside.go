package nodes

import (
	"context"
	"errors"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// openInside returns what NAME.d stands for in dir.
func (t *Tree) openInside(ctx context.Context, dir node.Dir, name string) (node.Node, error) {
	child, err := dir.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	if link, ok := child.(node.Link); ok {
		mirrored, ok := dir.(*mirrorDir)
		if !ok {
			return linkInside(ctx, link), nil
		}
		return mirrored.insideLink(ctx, name, link), nil
	}
	place, err := placeOf(ctx, dir, child, name)
	if err != nil {
		return nil, err
	}
	return t.inside(ctx, place)
}

// linkInside opens a link's target by leading to its NAME.d.
func linkInside(ctx context.Context, link node.Link) node.Link {
	attr, _ := link.Attr(ctx)
	return node.NewLink(strings.TrimRight(link.Target(ctx), "/")+node.OpenSuffix, attr.ModTime)
}

// inside shows a file or directory as a dataset. A file that is none has no NAME.d.
func (t *Tree) inside(ctx context.Context, place source.Place) (node.Dir, error) {
	ds, err := t.openPlace(ctx, place, "")
	if place.File == nil && errors.Is(err, formats.ErrUnknown) {
		ds, err = t.openFolder(ctx, place)
	} else if errors.Is(err, formats.ErrUnknown) {
		return nil, fault.Missingf("%w", err)
	}
	if err != nil {
		return nil, node.Unreadable(err)
	}
	return t.show(ctx, ds, site{origin: originOf(place)})
}

func (t *Tree) lazyInside(place source.Place) node.Dir {
	return node.Lazy(originOf(place), func(ctx context.Context) (node.Dir, error) { return t.inside(ctx, place) })
}

// openPlace is Env.Open, except that a dataset's directory in the tree is that dataset.
func (t *Tree) openPlace(ctx context.Context, place source.Place, format string) (formats.Dataset, error) {
	if shown, err := datasetAt(ctx, place); err != nil {
		return nil, err
	} else if shown != nil {
		return shown.dataset, nil
	}
	return t.env.Open(ctx, formats.Input{Place: place}, format)
}

func (t *Tree) opener(format string) stack.Opener {
	return func(ctx context.Context, place source.Place) (formats.Dataset, error) {
		return t.openPlace(ctx, place, format)
	}
}

// datasetAt returns the dataset's directory in the tree that a place is, or nil.
func datasetAt(ctx context.Context, place source.Place) (*datasetDir, error) {
	inTree, ok := place.Dir.(*treeDir)
	if !ok || place.File != nil {
		return nil, nil
	}
	dir, err := node.Resolve(ctx, inTree.dir)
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
