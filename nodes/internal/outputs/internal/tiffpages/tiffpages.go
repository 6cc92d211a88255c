// Package tiffpages lays out uncompressed TIFF files of equal pages, for the
// outputs that are TIFFs. x/image has no floats, pages or BigTIFF.
package tiffpages

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// A File describes a TIFF file.
type File struct {
	Type dtype.Type
	// Shape is any axes that count pages, then the height, the width and the samples of a pixel.
	Shape []int64
	// Colour takes 3 samples for RGB, and 4 for RGBA.
	Colour     bool
	Resolution Resolution
	// Description belongs to the first page, and Fields to all.
	Description string
	Fields      []Field
	// Classic rules out BigTIFF. Past 4 GiB only the first page then has a directory.
	Classic bool
}

// A file is laid out so that all pixels are one run, as they are in the array
// (TIFF 6.0; BigTIFF where an offset needs more than 32 bits):
//
//	header | directory of page 0 | pixels of every page | directories of the other pages
//
// Each page is one strip. The later directories have one length, and are written when read.
type layout struct {
	pages, pageSize int64
	// directories is how many pages have one.
	directories int64
	// first and later are the fields of those pages, but for the strip's.
	first, later []Field
	big          bool

	firstSize, laterSize int64
	head                 source.Source
}

// headerSize is the same for both kinds, and keeps pixels aligned.
const headerSize = 16

var sampleFormats = map[dtype.Kind]int64{dtype.Uint: 1, dtype.Int: 2, dtype.Float: 3}

// New refuses what TIFF cannot hold.
func New(f File) (encode.Encoder, error) {
	if _, isNumber := sampleFormats[f.Type.Kind]; !isNumber || f.Type.Size > 8 {
		return nil, outputs.CannotHold("TIFF", f.Type, "as/float32/")
	}
	leading, page := f.Shape[:len(f.Shape)-3], f.Shape[len(f.Shape)-3:]
	w := &layout{pages: shapes.Product(leading), pageSize: shapes.Product(page) * int64(f.Type.Size), later: f.fields()}
	if slices.Contains(f.Shape, 0) || max(w.pages, page[0], page[1]) > math.MaxInt32 || page[2] > math.MaxUint16 || f.Classic && w.pageSize > math.MaxUint32 {
		return nil, outputs.NoPlanes("TIFF", f.Shape[:len(f.Shape)-1])
	}
	w.directories, w.first = w.pages, w.later
	if f.Description != "" {
		w.first = append(slices.Clip(w.later), Text(270, f.Description))
	}
	if w.layOut(); w.Size(w.pages*w.pageSize) > math.MaxUint32 {
		if w.big = !f.Classic; f.Classic {
			w.directories = 1
		}
		w.layOut()
	}
	return w, nil
}

func (f File) fields() []Field {
	n := len(f.Shape)
	height, width, samples := f.Shape[n-3], f.Shape[n-2], int(min(f.Shape[n-1], math.MaxUint16))
	photometric, extra := int64(1), make([]int64, max(samples-1, 0)) // black is zero, and other samples mean nothing
	if f.Colour && samples >= 3 {
		photometric, extra = 2, []int64{2}[:samples-3] // RGB, and alpha that is not premultiplied
	}
	fields := append(f.Resolution.fields(),
		integers(256, long, width),
		integers(257, long, height),
		Shorts(258, slices.Repeat([]int64{8 * int64(f.Type.Size)}, samples)...),
		Shorts(259, 1), // uncompressed
		Shorts(262, photometric),
		Shorts(277, int64(samples)),
		integers(278, long, height),
		Shorts(284, 1), // samples last
		Shorts(339, slices.Repeat([]int64{sampleFormats[f.Type.Kind]}, samples)...))
	if len(extra) > 0 {
		fields = append(fields, Shorts(338, extra...))
	}
	fields = append(fields, f.Fields...)
	slices.SortFunc(fields, byTag)
	return fields
}

func byTag(a, b Field) int { return cmp.Compare(a.tag, b.tag) }

func (w *layout) layOut() {
	w.firstSize, w.laterSize = int64(len(w.directory(nil, 0))), int64(len(w.directory(nil, 1)))
	head := []byte{'I', 'I', 42, 0, headerSize, 15: 0}
	if w.big {
		head = []byte{'I', 'I', 43, 0, 8, 0, 0, 0, headerSize, 15: 0}
	}
	w.head = source.Bytes("TIFF header", w.directory(head, 0))
}

// padding makes the directories after the pixels start at an even offset.
func (w *layout) padding() int64 { return min(w.directories-1, w.pages*w.pageSize%2) }

func (w *layout) Size(n int64) int64 {
	return w.head.Size() + n + w.padding() + (w.directories-1)*w.laterSize
}

func (w *layout) Encode(items source.Source) source.Source {
	if w.directories == 1 {
		return source.Concat(items.Name(), w.head, items)
	}
	later := encode.Generated("TIFF directories", (w.directories-1)*w.laterSize, w.laterSize,
		func(_ context.Context, dst []byte, i int64) ([]byte, error) { return w.directory(dst, i+1), nil })
	return source.Concat(items.Name(), w.head, items, source.Zeros(w.padding()), later)
}

func (w *layout) pixelOffset(page int64) int64 { return headerSize + w.firstSize + page*w.pageSize }

func (w *layout) directoryOffset(page int64) int64 {
	switch page {
	case 0:
		return headerSize
	case w.directories:
		return 0
	}
	return w.pixelOffset(w.pages) + w.padding() + (page-1)*w.laterSize
}

// directory appends a page's entries, followed by the values too long for them.
func (w *layout) directory(dst []byte, page int64) []byte {
	countSize, wordSize, word := 2, 4, long
	if w.big {
		countSize, wordSize, word = 8, 8, long8
	}
	fields := w.later
	if page == 0 {
		fields = w.first
	}
	fields = append(slices.Clip(fields), integers(273, word, w.pixelOffset(page)), integers(279, word, w.pageSize))
	slices.SortFunc(fields, byTag)

	start := len(dst)
	dst = appendInt(dst, int64(len(fields)), countSize)
	overflowAt := w.directoryOffset(page) + int64(countSize+len(fields)*(4+2*wordSize)+wordSize)
	var overflow []byte
	for _, f := range fields {
		dst = appendInt(appendInt(appendInt(dst, int64(f.tag), 2), int64(f.kind), 2), f.count, wordSize)
		if len(f.data) <= wordSize {
			dst = append(append(dst, f.data...), make([]byte, wordSize-len(f.data))...)
		} else {
			dst = appendInt(dst, overflowAt+int64(len(overflow)), wordSize)
			overflow = append(append(overflow, f.data...), make([]byte, len(f.data)%2)...)
		}
	}
	dst = append(appendInt(dst, w.directoryOffset(page+1), wordSize), overflow...)
	return append(dst, make([]byte, (start-len(dst))&(headerSize-1))...)
}
