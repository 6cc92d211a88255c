package tiff

import (
	"context"
	"errors"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/ifd"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxDescription has room for the OME-XML of a plate.
	maxDescription = 256 << 20
	maxSubIFDs     = 64
)

// A document is the pages of a file, up to any damage.
type document struct {
	src   source.Source
	pages []*page
	// description is that of the first page.
	description string
	imageJ      imageJDescription
	warnings    []error
	// brokenSub is why the first SubIFD that cannot be read is lost.
	brokenSub error
}

func readDocument(ctx context.Context, src source.Source) (*document, error) {
	f, at, err := ifd.ReadHeader(ctx, src)
	if err != nil {
		return nil, err
	}
	doc := &document{src: src}
	err = f.Walk(ctx, at, func(d *ifd.Directory) error { return doc.addPage(ctx, d) })
	switch {
	case err == nil && len(doc.pages) == 0:
		return nil, source.Damagedf(src, 4, "it has no pages")
	case err == nil:
	case len(doc.pages) == 0 || !errors.Is(err, fault.ErrDamaged):
		return nil, err
	case errors.Is(err, ifd.ErrLoop):
		doc.warnings = []error{err}
	default: // The page that is lost is listed, so that the file never reads as a sound, shorter one.
		lost := doc.pages[len(doc.pages)-1].standIn(fault.Damagedf("%w; only the first %d pages can be read", err, len(doc.pages)))
		doc.pages, doc.warnings = append(doc.pages, lost), []error{lost.refusal}
	}
	if doc.brokenSub != nil {
		doc.warnings = append(doc.warnings, doc.brokenSub)
	}
	return doc, nil
}

func (doc *document) addPage(ctx context.Context, d *ifd.Directory) error {
	p, err := parsePage(ctx, d)
	if err != nil {
		return err
	}
	subs := d.Numbers(ctx, tagSubIFDs, maxSubIFDs)
	if len(doc.pages) == 0 {
		doc.description = d.LongText(ctx, tagDescription, maxDescription)
		doc.imageJ, p.shaped = parseImageJ(doc.description), findShaped(ctx, d, doc.description)
		p.declared = p.countDeclared(doc.imageJ)
	} else if doc.pages[0].shaped != nil { // Only tifffile starts another stack later in a file.
		p.shaped = findShaped(ctx, d, d.Text(ctx, tagDescription))
		p.declared = p.countDeclared(nil)
	}
	if d.Err != nil {
		return d.Err
	}
	for _, at := range subs {
		sub, err := readSub(ctx, p, at)
		if errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrUnsupported) {
			if sub = p.standIn(err); doc.brokenSub == nil {
				doc.brokenSub = err
			}
		} else if err != nil {
			return err
		}
		if sub != nil {
			p.subs = append(p.subs, sub)
		}
	}
	doc.pages = append(doc.pages, p)
	return nil
}

// readSub returns nil for a SubIFD that was never written, or that holds no picture.
func readSub(ctx context.Context, parent *page, at int64) (*page, error) {
	if at == 0 {
		return nil, nil
	}
	d, err := parent.file.Directory(ctx, at)
	if err != nil || d.Count(tagWidth) == 0 {
		return nil, err
	}
	sub, err := parsePage(ctx, d)
	if err != nil {
		return nil, err
	}
	if parent.shaped != nil {
		sub.shaped = findShaped(ctx, d, d.Text(ctx, tagDescription))
	}
	return sub, d.Err
}

// shortDescription is what info.json shows.
func (doc *document) shortDescription() string {
	return strings.Clone(doc.description[:min(len(doc.description), ifd.MaxText)])
}

// checkEnds reports the first segment of any page that the file is too short for.
func (doc *document) checkEnds() error {
	for _, p := range doc.pages {
		if cut := checkEnds(append([]*page{p}, p.subs...)); cut != nil {
			return cut
		}
	}
	return nil
}

func checkEnds(pages []*page) error {
	for _, p := range pages {
		switch {
		case p.refusal != nil:
		case p.count > 1:
			if err := source.CheckRange(p.file.Src, p.offsets[0], p.count*p.span()); err != nil {
				return err
			}
		default:
			for i, offset := range p.offsets {
				if err := source.CheckRange(p.file.Src, offset, p.storedSize(i)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
