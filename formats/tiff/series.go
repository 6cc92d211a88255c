package tiff

import (
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A series is pages of one shape and type that make an array, grouped as tifffile groups them.
type series struct {
	// pages has nil for one that a description declares and the file lacks.
	pages []*page
	shape []int64
	// letters name the axes: Y, X and S are a page's rows, columns and samples, T, Z and C are time,
	// depth and channels, and others mean nothing here.
	letters string
	// exact keeps axes of length 1.
	exact bool
	// levels are the smaller copies of a pyramid, largest first.
	levels []*series
	// sub is set where the pages are SubIFDs.
	sub bool
	calibration
}

const (
	// maxAbsent bounds the pages that a description may declare beyond those of the file.
	maxAbsent = 1 << 18
	// levelWindow is how many series after one are tried as its levels.
	levelWindow = 256
)

// newSeries arranges pages as lead, whose axes have the given letters.
func newSeries(pages []*page, lead []int64, letters string) *series {
	s := &series{pages: pages}
	shape, own := s.first().storedShape()
	s.shape, s.letters = slices.Concat(lead, shape), letters+own
	return s
}

// stackOf returns the series of pages that nothing describes.
func stackOf(pages []*page) *series { return newSeries(pages, []int64{countOf(pages)}, "I") }

func countOf(pages []*page) (n int64) {
	for _, p := range pages {
		n += p.count
	}
	return n
}

func (s *series) first() *page {
	return s.pages[slices.IndexFunc(s.pages, func(p *page) bool { return p != nil })]
}

func (s *series) present() []*page {
	return slices.DeleteFunc(slices.Clone(s.pages), func(p *page) bool { return p == nil })
}

// seriesOf returns the series or the level that has p.
func seriesOf(all []*series, p *page) *series {
	for _, s := range all {
		for _, level := range append([]*series{s}, s.levels...) {
			if slices.Contains(level.pages, p) {
				return level
			}
		}
	}
	return stackOf([]*page{p})
}

// storedShape is a page's shape as tifffile gives it, with planar channels first.
func (p *page) storedShape() (shape []int64, letters string) {
	switch {
	case p.Channels == 1:
		return p.Shape(), "YX"
	case p.planes > 1:
		return []int64{int64(p.Channels), int64(p.Height), int64(p.Width)}, "SYX"
	}
	return p.Shape(), "YXS"
}

func (p *page) sameKind(q *page) bool {
	return p.Width == q.Width && p.Height == q.Height && p.Channels == q.Channels && p.planes == q.planes &&
		p.Type.Kind == q.Type.Kind && p.Type.Size == q.Type.Size
}

// allAlike reports whether pages, of which some may be nil, can be one array.
func allAlike(pages []*page) bool {
	first := slices.IndexFunc(pages, func(p *page) bool { return p != nil })
	return first >= 0 && !slices.ContainsFunc(pages, func(p *page) bool {
		return p != nil && (!p.sameKind(pages[first]) || p.count > 1 && len(pages) > 1)
	})
}

// take returns the first count pages of a stack, or nil if those are not there.
// In a file that is cut, the ones that it lacks are nil.
func take(pages []*page, count int64) []*page {
	have := min(count, int64(len(pages)))
	switch taken := pages[:have]; {
	case pages[0].count == count:
		return pages[:1]
	case !allAlike(taken) || pages[0].count > 1:
	case have == count:
		return taken
	case pages[have-1].lost && count-have <= maxAbsent:
		return slices.Concat(taken, make([]*page, count-have))
	}
	return nil
}

// findSeries follows the file's description, and groups the pages that it leaves out by their layout.
func (doc *document) findSeries() []*series {
	all := doc.shapedSeries()
	if all == nil {
		all = doc.omeSeries()
	}
	if all == nil {
		all = doc.imageJSeries()
	}
	rest := doc.pages
	if all != nil {
		used := map[*page]bool{}
		for _, s := range all {
			for _, level := range append([]*series{s}, s.levels...) {
				for _, p := range level.pages {
					used[p] = true
				}
			}
		}
		rest = slices.DeleteFunc(slices.Clone(rest), func(p *page) bool { return used[p] })
	}
	plain := byCoding(rest)
	if all == nil && strings.HasPrefix(doc.description, "Aperio ") {
		return aperioPyramid(plain)
	}
	return append(all, findPyramids(withSubs(plain), false)...)
}

// byCoding groups pages that are stored in the same way, in order of first appearance.
func byCoding(pages []*page) (all []*series) {
	type coding struct {
		width, height, channels, planes, tileWidth, tileHeight int
		bits, compression, predictor, photometric              int
		kind                                                   byte
		lowBitFirst                                            bool
		alone                                                  *page
	}
	var groups [][]*page
	places := map[coding]int{}
	for _, p := range pages {
		key := coding{
			p.Width, p.Height, p.Channels, p.planes, p.tileWidth, p.tileHeight,
			p.bits, p.compression, p.predictor, p.photometric, byte(p.Type.Kind), p.lowBitFirst, nil,
		}
		if p.count > 1 {
			key.alone = p
		}
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], p)
	}
	for _, group := range groups {
		all = append(all, stackOf(group))
	}
	return all
}

// subSeries returns a series for each of the first page's SubIFDs, from that SubIFD of every page.
func (s *series) subSeries() (subs []*series) {
	for i, model := range s.first().subs {
		pages := make([]*page, len(s.pages))
		for k, p := range s.pages {
			if p != nil && i < len(p.subs) && p.subs[i].sameKind(model) {
				pages[k] = p.subs[i]
			}
		}
		sub := stackOf([]*page{model})
		if lead, ok := s.lead(); ok && s.first().count == 1 {
			sub = newSeries(pages, lead, s.letters[:len(lead)])
		}
		if model.shaped != nil && model.shaped.pages(model) == int64(len(pages)) {
			sub = model.shaped.series(pages)
		}
		sub.sub, subs = true, append(subs, sub)
	}
	return subs
}

// lead returns the axes before those of a page, if the shape ends as a page's does.
func (s *series) lead() ([]int64, bool) {
	own, _ := s.first().storedShape()
	split := len(s.shape) - len(own)
	if split < 0 || !slices.Equal(s.shape[split:], own) {
		return nil, false
	}
	return s.shape[:split], true
}

// withSubs puts after each series those of its SubIFDs.
func withSubs(series []*series) (all []*series) {
	for _, s := range series {
		all = append(append(all, s), s.subSeries()...)
	}
	return all
}

// findPyramids makes levels of the series that are smaller than an earlier one by a steady factor.
func findPyramids(all []*series, onlyPreviews bool) (tops []*series) {
	taken := make([]bool, len(all))
	for i, top := range all {
		if taken[i] {
			continue
		}
		tops = append(tops, top)
		last, factors, own := top, []int64{2, 3, 4}, true
		for k := i + 1; k < min(len(all), i+levelWindow) && !top.sub; k++ {
			next := all[k]
			own = own && next.sub
			switch f := slices.IndexFunc(factors, func(f int64) bool { return next.isSmaller(last, f) }); {
			case taken[k]:
				continue
			case own && next.first().lost: // Nothing is known of its shape.
			case f < 0 || onlyPreviews && !next.first().preview:
				continue
			default:
				last, factors = next, factors[f:f+1]
			}
			top.levels, taken[k] = append(top.levels, next), true
		}
	}
	return tops
}

// isSmaller reports whether s is larger divided by factor along Z, Y and X, rounded either way.
func (s *series) isSmaller(larger *series, factor int64) bool {
	if s.letters != larger.letters || slices.Equal(s.shape, larger.shape) {
		return false
	}
	if a, b := s.first().Type, larger.first().Type; a.Kind != b.Kind || a.Size != b.Size {
		return false
	}
	for axis, n := range larger.shape {
		if !strings.ContainsAny(s.letters[axis:axis+1], "ZYX") {
			if s.shape[axis] != n {
				return false
			}
		} else if n < factor || s.shape[axis] != n/factor && s.shape[axis] != shapes.Pieces(n, factor) {
			return false
		}
	}
	return true
}

// aperioPyramid takes the tiled pages of a slide as its levels, whose factors vary.
// The others are its thumbnail, its label and a photo.
func aperioPyramid(all []*series) []*series {
	tops := []*series{all[0]}
	for _, s := range all[1:] {
		if s.first().tiled && !s.first().preview {
			all[0].levels = append(all[0].levels, s)
		} else {
			tops = append(tops, s)
		}
	}
	return tops
}

// absent explains the pages that a series lacks, or returns nil.
func (s *series) absent() error {
	if lacking := len(s.pages) - len(s.present()); lacking > 0 {
		first := s.first()
		return source.Damagedf(first.file.Src, first.at, "the file lacks %d of the %d pages of the series that starts here", lacking, len(s.pages))
	}
	return nil
}
