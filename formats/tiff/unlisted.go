package tiff

import (
	"fmt"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A stack may have a directory only for its first page, after whose pixels the
// others follow. MetaMorph always writes that, ImageJ past 4 GiB, and tifffile on
// request. The count is in a tag or in the description, which editors copy to
// files that no longer have those pages, so it is compared with the file's layout.
//
// maxUnlistedSegments bounds the strips of unlisted pages that have to be decoded.
const maxUnlistedSegments = 1 << 22

// countDeclared returns the pages of the stack that p says it starts, or 0.
func (p *page) countDeclared(imageJ imageJDescription) int64 {
	switch {
	case p.metaMorphPlanes > 0:
		return p.metaMorphPlanes
	case imageJ != nil:
		return imageJ.declared(p)
	case p.shaped != nil:
		return p.shaped.pages(p)
	}
	return 0
}

// span returns the length of an uncompressed page whose segments lie end to end, or else 0.
func (p *page) span() (size int64) {
	if p.refusal != nil || p.compression != uncompressed || p.offsets[0] == 0 {
		return 0
	}
	for i, offset := range p.offsets {
		rows := p.rows(i)
		if p.tiled {
			rows = p.tileHeight
		}
		if offset-size != p.offsets[0] {
			return 0
		}
		size += int64(rows) * int64(p.packedRow())
	}
	return size
}

// findUnlisted gives the first page of each such stack its count. Any pages that are listed after it are among those.
func (doc *document) findUnlisted() {
	directories := make([]int64, len(doc.pages))
	for i, p := range doc.pages {
		directories[i] = p.at
	}
	slices.Sort(directories)
	var kept []*page
	repeated := doc.repeatsDescription()
	for rest := doc.pages; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].declared == 0 {
			n++
		}
		if first, listed := rest[0], rest[:n]; doc.startsUnlisted(listed, directories, repeated) {
			first.count, kept = first.declared, append(kept, first)
		} else {
			kept = append(kept, listed...)
		}
		rest = rest[n:]
	}
	doc.pages = kept
}

// repeatsDescription reports whether each page declares the whole file, as when an editor copies the first one's tags to all.
func (doc *document) repeatsDescription() bool {
	return !slices.ContainsFunc(doc.pages, func(p *page) bool { return p.declared != int64(len(doc.pages)) })
}

func (doc *document) startsUnlisted(listed []*page, directories []int64, repeated bool) bool {
	first := listed[0]
	if listed[len(listed)-1].lost {
		listed = listed[:len(listed)-1]
	}
	if first.declared <= int64(len(listed)) || first.refusal != nil {
		return false
	}
	src, start, size := first.file.Src, first.offsets[0], first.span()
	total, fits := shapes.ProductUpTo(math.MaxInt64/2, first.declared, size)
	next, _ := slices.BinarySearch(directories, start)
	follows := size > 0 && fits && src.Size()-start > size+1 && (next == len(directories) || directories[next]-start >= total)
	for i, p := range listed {
		follows = follows && p.offsets[0] == start+int64(i)*size
	}
	switch {
	case follows:
	case size == 0 && first.metaMorphPlanes > 0:
		first.refusal = source.Unsupportedf(src, "a compressed MetaMorph stack is not read; save it uncompressed, or as a TIFF of several pages")
	case !repeated && !doc.pages[len(doc.pages)-1].lost:
		doc.warnings = append(doc.warnings, fmt.Errorf("%s: offset %d: a page says that it starts a stack of %d, but the file holds %d of them", src.Name(), first.at, first.declared, len(listed)))
	}
	return follows
}

// unlisted returns a page for each of those that p stands for.
func (p *page) unlisted() ([]*page, error) {
	if p.count > maxUnlistedSegments/int64(len(p.offsets)) {
		return nil, source.Unsupportedf(p.file.Src, "%d pages with one directory are past the limit of %d strips or tiles that are decoded", p.count, maxUnlistedSegments)
	}
	size := p.span()
	pages := make([]*page, min(p.count, (p.file.Src.Size()-p.offsets[0])/size+1), p.count)
	for i := range pages {
		next := *p
		next.offsets, pages[i] = slices.Clone(p.offsets), &next
		for k := range next.offsets {
			next.offsets[k] += int64(i) * size
		}
	}
	for int64(len(pages)) < p.count { // The last is past the end of the file, like all these.
		pages = append(pages, pages[len(pages)-1])
	}
	return pages, nil
}
