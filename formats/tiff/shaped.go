package tiff

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/ifd"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
)

// tifffile describes each array that it writes on its first page, as JSON or in an older
// form. The JSON may be longer than what is read of it, so it is searched and not parsed.
var (
	shapedShape = regexp.MustCompile(`^(?:\{(?:.*?[ ,])??"shape": ?\[|shape=\()([\d, ]+)`)
	shapedAxes  = regexp.MustCompile(`[{ ,]"axes": ?"([A-Za-z]+)"`)
)

type shapedDescription struct {
	shape   []int64
	letters string
}

// findShaped returns what a page's first description says, or else its second, which
// tifffile adds to the user's own. It returns nil if neither is tifffile's.
func findShaped(ctx context.Context, d *ifd.Directory, description string) *shapedDescription {
	match := shapedShape.FindStringSubmatch(description)
	if match == nil && description != "" {
		d.Skip(tagDescription)
		description = d.Text(ctx, tagDescription)
		match = shapedShape.FindStringSubmatch(description)
	}
	if match == nil {
		return nil
	}
	found := &shapedDescription{}
	for _, size := range strings.FieldsFunc(match[1], func(r rune) bool { return r == ',' || r == ' ' }) {
		n, _ := strconv.ParseInt(size, 10, 64) // Too long a number saturates.
		found.shape = append(found.shape, n)
	}
	if axes := shapedAxes.FindStringSubmatch(description); axes != nil && len(axes[1]) == len(found.shape) {
		found.letters = strings.ToUpper(axes[1])
	}
	return found
}

// pages returns how many pages like p the array takes, or 0.
func (d *shapedDescription) pages(p *page) int64 {
	samples, ok := shapes.ProductUpTo(math.MaxInt64, d.shape...)
	if each := int64(p.Width * p.Height * p.Channels); ok && samples%each == 0 {
		return samples / each
	}
	return 0
}

// series gives pages the described shape, unless an editor has turned them and kept the description.
func (d *shapedDescription) series(pages []*page) *series {
	s := &series{pages: pages, shape: d.shape, exact: true}
	own, ownLetters := s.first().storedShape()
	letters, axis := []byte(strings.Repeat("Q", len(d.shape))), len(d.shape)-1
	for k, length := range slices.Backward(own) {
		for length != 1 && axis >= 0 && d.shape[axis] == 1 {
			axis--
		}
		if axis >= 0 && d.shape[axis] == length {
			letters[axis] = ownLetters[k]
			axis--
		} else if length != 1 {
			return stackOf(s.present())
		}
	}
	if s.letters = d.letters; s.letters == "" {
		s.letters = string(letters)
	}
	return s
}

// shapedSeries returns the arrays that tifffile wrote. Like tifffile, it believes
// no description if a page follows that none accounts for.
func (doc *document) shapedSeries() (all []*series) {
	for rest := doc.pages; len(rest) > 0 && !rest[0].lost; {
		if rest[0].shaped == nil {
			return nil
		}
		pages := take(rest, rest[0].shaped.pages(rest[0]))
		if pages == nil {
			break
		}
		all, rest = append(all, rest[0].shaped.series(pages)), rest[min(len(pages), len(rest)):]
	}
	return findPyramids(withSubs(all), true)
}
