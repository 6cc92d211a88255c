// Package tiff reads TIFF and BigTIFF files as arrays of their stored samples,
// with the types that tifffile gives. Equal pages gain a first axis.
//
// x/image/tiff is not used because it has no floats, pages or BigTIFF.
package tiff

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is TIFF and BigTIFF.
var Format = &formats.Format{
	Name:       "tiff",
	Extensions: []string{".tif", ".tiff", ".btf", ".stk"},
	Leaf:       true,
	Sniff:      magics.Sniff("II*\x00", "MM\x00*", "II+\x00\x08\x00", "MM\x00+\x00\x08"),
	Open:       open,
}

const maxPages = 1 << 22

var errLoop = errors.New("the chain of pages leads back to an earlier one")

// A document is the pages of a file, up to any damage.
type document struct {
	pages       []*page
	description string
	warnings    []error
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	doc, err := readDocument(ctx, in.File)
	if err != nil {
		return nil, err
	}
	doc.findUnlisted()
	doc.warnings = append(doc.warnings, doc.otherFiles(in.File)...)
	kinds := doc.byLayout()
	var parts [][]*page
	for _, alike := range kinds {
		parts = append(parts, splitStacks(alike)...)
	}
	series := raster.Series(parts, func(pages []*page) (*formats.Array, error) { return doc.array(env, pages) })
	if len(kinds) == 1 {
		return raster.First(series, doc.warnings...)
	}
	return raster.Dataset(series, doc.warnings...)
}

// splitStacks makes a series of each stack with one directory, and one of all other pages.
func splitStacks(pages []*page) (series [][]*page) {
	listed := -1
	for _, p := range pages {
		switch {
		case p.count > 1:
			series = append(series, []*page{p})
		case listed < 0:
			listed, series = len(series), append(series, []*page{p})
		default:
			series[listed] = append(series[listed], p)
		}
	}
	return series
}

func readDocument(ctx context.Context, src source.Source) (*document, error) {
	f, at, err := readHeader(ctx, src)
	if err != nil {
		return nil, err
	}
	doc := &document{}
	err = doc.readPages(ctx, f, at)
	switch {
	case err == nil && len(doc.pages) == 0:
		return nil, source.Damagedf(src, 4, "it has no pages")
	case err == nil:
	case len(doc.pages) == 0 || !errors.Is(err, fault.ErrDamaged):
		return nil, err
	case errors.Is(err, errLoop):
		doc.warnings = []error{err}
	default: // The page that is lost is listed, so that the file never reads as a sound, shorter one.
		lost := *doc.pages[len(doc.pages)-1]
		lost.lost, lost.declared = true, 0
		lost.refusal = fault.Damagedf("%w; only the first %d pages can be read", err, len(doc.pages))
		doc.pages, doc.warnings = append(doc.pages, &lost), []error{lost.refusal}
	}
	return doc, nil
}

func (doc *document) readPages(ctx context.Context, f *file, at int64) error {
	shaped := false
	for seen := map[int64]bool{}; at != 0; {
		if seen[at] {
			return source.Damagedf(f.src, at, "%w", errLoop)
		}
		if seen[at] = true; len(seen) > maxPages {
			return source.Unsupportedf(f.src, "it has more than the limit of %d pages", maxPages)
		}
		d, err := f.directory(ctx, at)
		if err != nil {
			return err
		}
		if len(doc.pages) == 0 {
			doc.description = d.text(ctx, tagDescription)
		}
		p, err := parsePage(ctx, d)
		if err != nil {
			return err
		}
		if len(doc.pages) == 0 {
			p.declared = p.countDeclared(doc.description)
			shaped = tifffileShape.MatchString(doc.description)
		} else if shaped { // Only tifffile starts another stack later in a file.
			p.declared = p.countDeclared(d.text(ctx, tagDescription))
		}
		if d.err != nil {
			return d.err
		}
		doc.pages, at = append(doc.pages, p), d.next
	}
	return nil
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

func (doc *document) array(env *formats.Env, pages []*page) (*formats.Array, error) {
	first := pages[0]
	if first.refusal != nil {
		return nil, first.refusal
	}
	var data *tiles.Array
	var err error
	switch {
	case first.count == 1:
		data, err = stack(env, pages)
	case first.contiguous() && first.span() == int64(first.Size()):
		pixels := source.Section(first.file.src, first.offsets[0], first.count*first.span())
		data, err = tiles.Plain(pixels, first.Type, withPages(int(first.count), first.Shape()))
	default:
		if pages, err = first.unlisted(); err == nil {
			data, err = stack(env, pages)
		}
	}
	if err != nil {
		return nil, err
	}
	array, err := first.Array(data)
	if err != nil {
		return nil, err
	}
	if first.palette != nil {
		array.Data = array.Data.WithAttrs(raster.Palette(first.palette))
	}
	if doc.description != "" {
		array.Info = value.Object{}.With("description", value.Text(doc.description))
	}
	if err := checkEnds(pages); err != nil {
		array.Warnings = []error{err}
	}
	if first.compression == uncompressed && first.predictor != noPredictor {
		array.Warnings = append(array.Warnings, fmt.Errorf("%s: it has a predictor but no compression; that is undone as tifffile does, though libtiff ignores it", first.file.src.Name()))
	}
	return array, nil
}

// checkEnds reports the first segment that the file is too short for.
func checkEnds(pages []*page) error {
	if p := pages[0]; p.count > 1 {
		return source.CheckRange(p.file.src, p.offsets[0], p.count*p.span())
	}
	for _, p := range pages {
		for i, offset := range p.offsets {
			if p.refusal != nil {
				break
			}
			if err := source.CheckRange(p.file.src, offset, p.storedSize(i)); err != nil {
				return err
			}
		}
	}
	return nil
}
