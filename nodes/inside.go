package nodes

import (
	"context"
	"strings"

	"github.com/arrayfs/arrayfs/datasets"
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
	return node.NewLink(strings.TrimRight(link.Target(), "/")+node.OpenSuffix, attr.ModTime)
}

// inside shows a file or directory as a dataset. A file that is none has no NAME.d.
func (t *Tree) inside(ctx context.Context, place source.Place) (node.Dir, error) {
	ds, err := t.datasets.OpenInside(ctx, place)
	if err != nil {
		return nil, err
	}
	return t.show(ctx, ds, site{origin: datasets.OriginOf(place)})
}

func (t *Tree) lazyInside(place source.Place) node.Dir {
	return node.Lazy(datasets.OriginOf(place), func(ctx context.Context) (node.Dir, error) { return t.inside(ctx, place) })
}
