package tiff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// along returns the axes that count pages in a row have: none for a single one.
func along(count int64) []int64 {
	if count == 1 {
		return nil
	}
	return []int64{count}
}

// openPages describes pages along one axis, with their channels last. The first is of the series s.
func (doc *document) openPages(env *formats.Env, pages []*page, s *series) (*formats.Array, error) {
	first := pages[0]
	if first.refusal != nil {
		return nil, first.refusal
	}
	data, err := pixels(env, pages, along(countOf(pages)))
	if err == nil {
		data, err = data.WithSig(len(first.Shape()))
	}
	if err != nil {
		return nil, err
	}
	return doc.describe(data, first, s, s.pageLetters(pages)), nil
}

// pageLetters names the axes of openPages. That of the pages has a name where it is just one axis of the series.
func (s *series) pageLetters(pages []*page) string {
	letters := "YXS"[:len(pages[0].Shape())]
	if countOf(pages) == 1 {
		return letters
	}
	lead, _ := s.lead()
	if axis := slices.Index(lead, countOf(pages)); axis >= 0 && slices.Equal(pages, s.pages) {
		return s.letters[axis:axis+1] + letters
	}
	return "I" + letters
}

// openSeries describes a series with its levels, of which it is the first.
func (doc *document) openSeries(env *formats.Env, s *series) (*formats.Array, error) {
	array, err := doc.openLevel(env, s)
	if err != nil {
		return nil, err
	}
	for _, level := range append([]*series{s}, s.levels...) {
		array.Levels = append(array.Levels, func() (*formats.Array, error) { return doc.openLevel(env, level) })
	}
	return array, nil
}

func (doc *document) openLevel(env *formats.Env, s *series) (*formats.Array, error) {
	first := s.first()
	if first.refusal != nil {
		return nil, first.refusal
	}
	pages, absent := slices.Clone(s.pages), s.absent()
	lacking := first.standIn(absent)
	for i, p := range pages {
		pages[i] = cmp.Or(p, lacking)
	}
	shape, letters := s.squeezed()
	data, err := arranged(env, pages, shape)
	if err != nil {
		return nil, err
	}
	array := doc.describe(data, first, s, letters)
	if lost := slices.IndexFunc(pages, func(p *page) bool { return p.lost }); lost >= 0 {
		array.Warnings = append(array.Warnings, pages[lost].refusal)
	}
	return withCut(array, pages), nil
}

// squeezed drops the axes of length 1, but for Y and X.
func (s *series) squeezed() (shape []int64, letters string) {
	for axis, length := range s.shape {
		if letter := s.letters[axis : axis+1]; s.exact || length > 1 || letter == "Y" || letter == "X" {
			shape, letters = append(shape, length), letters+letter
		}
	}
	return shape, letters
}

// arranged returns the samples of pages, with planar channels first, in a shape that has as many.
func arranged(env *formats.Env, pages []*page, shape []int64) (data *tiles.Array, err error) {
	if pages[0].planes > 1 {
		if pages, err = splitPlanes(pages); err != nil {
			return nil, err
		}
	}
	own := pages[0].Shape()
	split := len(shape) - len(own)
	if split >= 0 && slices.Equal(shape[split:], own) { // A reshape would lose the chunks.
		data, err = pixels(env, pages, shape[:split])
	} else if data, err = pixels(env, pages, along(countOf(pages))); err == nil {
		data, err = data.Reshape(shape)
		for split = len(shape) - 1; split > 0 && shapes.Product(shape[split:]) < shapes.Product(own); {
			split--
		}
	}
	if err != nil {
		return nil, err
	}
	return data.WithSig(len(shape) - max(split, 0))
}

func splitPlanes(pages []*page) (planes []*page, err error) {
	first := pages[0]
	if countOf(pages) > maxUnlistedSegments/int64(first.planes) {
		return nil, source.Unsupportedf(first.file.Src, "a series has more than the limit of %d planes", maxUnlistedSegments)
	}
	if first.count > 1 {
		if pages, err = first.unlisted(); err != nil {
			return nil, err
		}
	}
	for _, p := range pages {
		for channel := range p.planes {
			plane := p.plane(channel)
			plane.count, planes = 1, append(planes, plane)
		}
	}
	return planes, nil
}

// pixels returns pages, or the stack that one stands for, arranged as lead.
func pixels(env *formats.Env, pages []*page, lead []int64) (data *tiles.Array, err error) {
	switch first := pages[0]; {
	case first.count == 1:
	case first.contiguous() && first.span() == int64(first.Size()):
		stored := source.Section(first.file.Src, first.offsets[0], first.count*first.span())
		return tiles.Plain(stored, first.Type, slices.Concat(lead, first.Shape()))
	default:
		if pages, err = first.unlisted(); err != nil {
			return nil, err
		}
	}
	return stack(env, pages, lead)
}

// describe adds to data, whose axes have the given letters, what its first page and its series say.
func (doc *document) describe(data *tiles.Array, first *page, s *series, letters string) *formats.Array {
	attrs := s.attrs
	if first.palette != nil {
		attrs = slices.Concat(raster.Palette(first.palette), attrs)
	}
	data = data.WithAttrs(attrs).WithAxes(s.named(letters)...)
	y := slices.IndexFunc(data.Axes(), func(x tiles.Axis) bool { return x.Name == "y" })
	c := slices.IndexFunc(data.Axes(), func(x tiles.Axis) bool { return x.Name == "c" })
	array := &formats.Array{Data: data.TieAttrs(y, y+2, matrixKey, tiepointsKey).TieAttrs(c, c+1, "band_scales", "band_offsets")}
	if doc.description != "" {
		array.Info = value.Object{}.With("description", value.Text(doc.shortDescription()))
	}
	if first.compression == uncompressed && first.predictor != noPredictor {
		array.Warnings = []error{fmt.Errorf("%s: it has a predictor but no compression; that is undone as tifffile does, though libtiff ignores it", doc.src.Name())}
	}
	return array
}

// withCut warns if the file is too short for the pages of an array, which may be nil.
func withCut(array *formats.Array, pages []*page) *formats.Array {
	if cut := checkEnds(pages); cut != nil && array != nil {
		array.Warnings = append(array.Warnings, cut)
	}
	return array
}
