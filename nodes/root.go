package nodes

import (
	"context"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/names/element"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// showSources returns the directory of what datasets.Opener.Open gave, or of one of its splits.
func (t *Tree) showSources(ctx context.Context, ds formats.Dataset) (node.Dir, error) {
	if files, ok := ds.(*datasets.Files); ok && len(files.Places) == 1 {
		return t.mirror(files.Places[0]).(node.Dir), nil
	} else if ok {
		return t.sideBySide(files.Places, files.Origin), nil
	} else if isSplits(ds) {
		return t.showSplits(ctx, ds.(*formats.Group))
	}
	var at site
	if known, ok := t.laidOut.Load(ds); ok {
		dir := known.(*datasetDir)
		if dir.reported {
			return dir, nil
		}
		attr, _ := dir.Attr(ctx)
		at.origin = attr.Origin()
	}
	return t.show(ctx, ds, at)
}

func isSplits(ds formats.Dataset) bool {
	group, ok := ds.(*formats.Group)
	return ok && group.Splits
}

// showSplits lays out every split at once, so that what is wrong with one shows at mounting.
func (t *Tree) showSplits(ctx context.Context, splits *formats.Group) (node.Dir, error) {
	names, err := splits.Names(ctx)
	if err != nil {
		return nil, err
	}
	layout := node.Layout{Info: value.Object{}.With("attrs", splits.Attrs)}
	var origin source.Origin
	for _, name := range names {
		ds, err := splits.Child(ctx, name)
		if err != nil {
			return nil, err
		}
		dir, err := t.showSources(ctx, ds)
		if err != nil {
			return nil, err
		}
		if shown, ok := dir.(*datasetDir); ok {
			layout.Warnings = append(layout.Warnings, shown.warnings...)
		}
		attr, _ := dir.Attr(ctx)
		origin = origin.With(attr.Origin())
		layout.Children = append(layout.Children, node.Ready(element.Escape(name, infoName), dir))
	}
	layout.Children = append(layout.Children, t.groupFiles(splits, site{origin: origin})...)
	return newDatasetDir(splits, "group", layout, origin), nil
}
