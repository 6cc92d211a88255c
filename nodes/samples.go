package nodes

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
	"github.com/arrayfs/arrayfs/nodes/internal/samples/archives"
	"github.com/arrayfs/arrayfs/nodes/internal/samples/records"
	"github.com/arrayfs/arrayfs/nodes/internal/sampletree"
)

// layOutSamples shows parts, which are all archives or all records, as one.
func (t *Tree) layOutSamples(ctx context.Context, ds formats.Dataset, parts []formats.Dataset, origin source.Origin, more ...node.Child) (*datasetDir, error) {
	var set samples.Set
	var own node.Layout
	var err error
	kind, stored := "archive", only[*formats.Archive](parts)
	if len(stored) > 0 {
		set, own, err = archives.New(ctx, t.env, stored, origin)
	} else {
		kind = "records"
		set, own, err = records.New(ctx, t.env, only[*formats.Records](parts), origin.With(t.datasets.SpecOrigin))
	}
	if err != nil {
		return nil, err
	}
	set, use, err := t.fields.add(ctx, set, len(stored) == 0)
	if err != nil {
		return nil, err
	}
	own.Warnings = append(own.Warnings, use.warnings...)
	// A view is no datasetDir, since export and verify would take it for all of ds.
	layout := sampletree.New(set, func(view node.Layout, origin source.Origin) node.Dir {
		view.Warnings = own.Warnings
		return newDatasetDir(ds, kind, view, origin).Dir
	}, fieldOpener{t})
	layout = node.Layout{Info: slices.Concat(own.Info, layout.Info), Warnings: own.Warnings, Children: slices.Concat(own.Children, layout.Children, more)}
	d := newDatasetDir(ds, kind, layout, set.Describe().Origin)
	d.archives, d.fields = stored, use
	return d, nil
}
