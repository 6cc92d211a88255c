// Package tiff reads TIFF and BigTIFF files as arrays of their stored samples,
// with the types that tifffile gives. A file shows the pages of its first series along
// one axis, and offers every series and pyramid level in tifffile's shape.
//
// Start at open. document.go reads the pages, series.go groups them, array.go describes
// a group as an array, and segment.go decodes.
//
// x/image/tiff is not used because it has no floats, pages or BigTIFF.
package tiff

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
)

// Format is TIFF and BigTIFF.
var Format = &formats.Format{
	Name:       "tiff",
	Extensions: []string{".tif", ".tiff", ".btf", ".stk", ".svs"},
	Leaf:       true,
	Sniff:      magics.Sniff("II*\x00", "MM\x00*", "II+\x00\x08\x00", "MM\x00+\x00\x08"),
	Open:       open,
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	doc, err := readDocument(ctx, in.File)
	if err != nil {
		return nil, err
	}
	doc.findUnlisted()
	all := doc.findSeries()
	if err := doc.calibrate(ctx, all); err != nil {
		return nil, err
	}
	series := make([]formats.Opener, len(all))
	for i, s := range all {
		series[i] = func() (*formats.Array, error) { return doc.openSeries(env, s) }
	}
	if cut := doc.checkEnds(); cut != nil {
		doc.warnings = append(doc.warnings, cut)
	}

	kinds := doc.byLayout()
	if len(kinds) > 1 {
		var parts [][]*page
		for _, alike := range kinds {
			parts = append(parts, splitStacks(alike)...)
		}
		group := children.Numbered(len(parts), func(_ context.Context, i int) (formats.Dataset, error) {
			array, err := doc.openPages(env, parts[i], seriesOf(all, parts[i][0]))
			return withCut(array, parts[i]), err
		})
		group.Series, group.Warnings = series, doc.warnings
		return group, nil
	}
	first := seriesOf(all, kinds[0][0])
	if all[0].first().sameKind(kinds[0][0]) { // An OME description need not start at the first page.
		first = all[0]
	}
	array, err := doc.openPages(env, first.present(), first)
	if err != nil {
		return nil, err
	}
	array.Series, array.Warnings = series, slices.Concat(doc.warnings, array.Warnings)
	return array, nil
}

// splitStacks makes a part of each stack with one directory, and one of all other pages.
func splitStacks(pages []*page) (parts [][]*page) {
	listed := -1
	for _, p := range pages {
		switch {
		case p.count > 1:
			parts = append(parts, []*page{p})
		case listed < 0:
			listed, parts = len(parts), append(parts, []*page{p})
		default:
			parts[listed] = append(parts[listed], p)
		}
	}
	return parts
}

// byLayout sorts the pages by shape and type. Previews of another shape than the full pages are left out.
func (doc *document) byLayout() [][]*page {
	all := raster.ByLayout(doc.pages, func(p *page) raster.Picture { return p.Picture })
	full := slices.DeleteFunc(slices.Clone(all), func(pages []*page) bool {
		return !slices.ContainsFunc(pages, func(p *page) bool { return !p.preview })
	})
	if len(full) == 0 {
		return all
	}
	return full
}
