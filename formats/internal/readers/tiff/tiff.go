// Package tiff reads TIFF and BigTIFF files as arrays of their stored samples,
// with the types that tifffile gives. Equal pages gain a first axis.
package tiff

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is TIFF and BigTIFF.
var Format = &formats.Format{
	Name:       "tiff",
	Extensions: []string{".tif", ".tiff", ".btf"},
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

func open(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	doc, err := readDocument(in.File)
	if err != nil {
		return nil, err
	}
	series := doc.series()
	if len(series) > 1 {
		group := children.Numbered(len(series), func(i int) (formats.Dataset, error) { return doc.array(env, series[i]) })
		group.Warnings = doc.warnings
		return group, nil
	}
	array, err := doc.array(env, series[0])
	if err != nil {
		return nil, err
	}
	array.Warnings = append(doc.warnings, array.Warnings...)
	return array, nil
}

func readDocument(src source.Source) (*document, error) {
	f, at, err := readHeader(src)
	if err != nil {
		return nil, err
	}
	doc := &document{}
	err = doc.readPages(f, at)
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
		lost.refusal = fault.Damagedf("%w; only the first %d pages can be read", err, len(doc.pages))
		doc.pages, doc.warnings = append(doc.pages, &lost), []error{lost.refusal}
	}
	return doc, nil
}

func (doc *document) readPages(f *file, at int64) error {
	for seen := map[int64]bool{}; at != 0; {
		if seen[at] {
			return source.Damagedf(f.src, at, "%w", errLoop)
		}
		if seen[at] = true; len(seen) > maxPages {
			return source.Unsupportedf(f.src, "it has more than the limit of %d pages", maxPages)
		}
		d, err := f.directory(at)
		if err != nil {
			return err
		}
		if len(doc.pages) == 0 {
			doc.description = d.text(tagDescription)
		}
		p, err := parsePage(d)
		if err != nil {
			return err
		}
		doc.pages, at = append(doc.pages, p), d.next
	}
	return nil
}

// series sorts the pages by shape and type, in order of first appearance.
// Previews of another shape than the full pages are left out.
func (doc *document) series() [][]*page {
	type likeness struct {
		width, height, channels int
		item                    string
	}
	var all [][]*page
	positions := map[likeness]int{}
	for _, p := range doc.pages {
		like := likeness{p.Width, p.Height, p.Channels, p.Type.Shown().String()}
		if _, ok := positions[like]; !ok {
			positions[like], all = len(all), append(all, nil)
		}
		all[positions[like]] = append(all[positions[like]], p)
	}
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
	if count := doc.unlistedPages(); count > 1 {
		data, err = raster.Stored(first.file.src, first.offsets[0], first.Type, append([]int64{count}, first.Shape()...))
	} else {
		data, err = stack(env, pages)
	}
	if err != nil {
		return nil, err
	}
	array, err := first.Array(data)
	if err != nil {
		return nil, err
	}
	if first.palette != nil {
		array.Attrs = raster.Palette(first.palette)
	}
	if doc.description != "" {
		array.Info = value.Object{}.With("description", value.Text(doc.description))
	}
	if err := checkEnds(pages); err != nil {
		array.Warnings = []error{err}
	}
	return array, nil
}

var (
	imageJCount   = regexp.MustCompile(`(?s)^ImageJ=.*\nimages=(\d+)`)
	truncatedSize = regexp.MustCompile(`^\{"shape": \[([\d, ]+)\].*"truncated": true`)
)

// unlistedPages counts the pages of a stack that has a directory only for its
// first, as ImageJ writes past 4 GiB and tifffile does on request. Else it is 0.
func (doc *document) unlistedPages() int64 {
	first := doc.pages[0]
	if len(doc.pages) > 1 || len(doc.warnings) > 0 || !first.contiguous() {
		return 0
	}
	if match := imageJCount.FindStringSubmatch(doc.description); match != nil {
		count, _ := strconv.ParseInt(match[1], 10, 64)
		return count
	}
	match := truncatedSize.FindStringSubmatch(doc.description)
	if match == nil {
		return 0
	}
	samples := 1.0
	for size := range strings.SplitSeq(match[1], ", ") {
		n, _ := strconv.ParseFloat(size, 64)
		samples *= n
	}
	return int64(min(samples/float64(first.Width*first.Height*first.Channels), math.MaxInt32))
}

// checkEnds reports the first segment that the file is too short for.
func checkEnds(pages []*page) error {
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
