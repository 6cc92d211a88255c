package tiff

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
)

// An imageJDescription is the lines key=value that ImageJ puts on a file's first page.
type imageJDescription map[string]string

// parseImageJ returns nil for another writer's description.
func parseImageJ(description string) imageJDescription {
	if !strings.HasPrefix(description, "ImageJ=") && !strings.HasPrefix(description, "SCIFIO=") {
		return nil
	}
	d := imageJDescription{}
	for line := range strings.FieldsFuncSeq(description, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if key, text, ok := strings.Cut(line, "="); ok {
			d[strings.TrimSpace(key)] = strings.TrimSpace(text)
		}
	}
	return d
}

// length returns the length of an axis, or 0 for one that is no count.
func (d imageJDescription) length(key string) int64 {
	text, ok := d[key]
	if !ok {
		return 1
	}
	n, _ := strconv.ParseInt(text, 10, 64) // Too long a number saturates.
	return max(n, 0)
}

// lead returns the axes that the pages are arranged in, slowest first.
func (d imageJDescription) lead(p *page) (lead []int64, letters string) {
	lengths := map[rune]int64{'T': d.length("frames"), 'Z': d.length("slices"), 'C': d.length("channels")}
	if _, counted := d["images"]; lengths['C'] == int64(p.Channels) && (!counted || p.planes > 1 || d.length("images") == lengths['T']*lengths['Z']) {
		lengths['C'] = 1 // They are the page's own.
	}
	order := []rune(strings.ToUpper(d["order"]))
	if string(slices.Sorted(slices.Values(order))) != "CTZ" {
		order = []rune("CZT")
	}
	slices.Reverse(order)
	for _, letter := range order {
		lead = append(lead, lengths[letter])
	}
	return lead, string(order)
}

// declared returns how many pages the file is said to have, or 0.
func (d imageJDescription) declared(p *page) int64 {
	if _, counted := d["images"]; counted {
		return d.length("images")
	}
	lead, _ := d.lead(p)
	count, _ := shapes.ProductUpTo(math.MaxInt32, lead...)
	return count
}

// imageJSeries returns the hyperstack, or nil if the pages do not fit it.
func (doc *document) imageJSeries() []*series {
	if doc.imageJ == nil {
		return nil
	}
	lead, letters := doc.imageJ.lead(doc.pages[0])
	count, _ := shapes.ProductUpTo(math.MaxInt32, lead...)
	pages := take(doc.pages, count)
	// More pages of that kind show that the description is of another file.
	if pages == nil || len(doc.pages) > len(pages) && pages[0].count == 1 && doc.pages[len(pages)].sameKind(pages[0]) {
		return nil
	}
	return findPyramids(withSubs([]*series{newSeries(pages, lead, letters)}), false)
}
