package encode

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A file is laid out so that all pixels are one run, as they are in the array
// (TIFF 6.0; BigTIFF where an offset needs more than 32 bits):
//
//	header | directory of page 0 | pixels of every page | directories of the other pages
//
// Each page is one strip. Directories have one length, and are written when read.
type tiff struct {
	picture
	itemSize, sampleFormat int64
	pages                  int64
	pixelSize              [2]float64
	big                    bool

	head          source.Source
	directorySize int64
}

// TIFF's field types.
const (
	short    = 3
	long     = 4
	rational = 5
	long8    = 16
)

var sampleFormats = map[dtype.Kind]int64{dtype.Uint: 1, dtype.Int: 2, dtype.Float: 3}

// NewTIFF writes pages pictures of one shape. pixelSize is y and x in metres,
// or zero. It reports false where TIFF cannot hold them.
func NewTIFF(t dtype.Type, shape []int64, pages int64, pixelSize [2]float64) (Encoder, bool) {
	p, isPicture := pictureOf(shape)
	format, isNumber := sampleFormats[t.Kind]
	if !isPicture || !isNumber || t.Size > 8 || pages < 1 || pages > math.MaxUint32 {
		return nil, false
	}
	w := &tiff{picture: p, itemSize: int64(t.Size), sampleFormat: format, pages: pages, pixelSize: pixelSize}
	if w.layOut(); w.Size(pages*w.pageSize()) > math.MaxUint32 {
		w.big = true
		w.layOut()
	}
	return w, true
}

// headerSize is the same for both kinds, and keeps pixels aligned.
const headerSize = 16

func (w *tiff) layOut() {
	w.directorySize = int64(len(w.directory(0)))
	head := []byte{'I', 'I', 42, 0, headerSize, 15: 0}
	if w.big {
		head = []byte{'I', 'I', 43, 0, 8, 0, 0, 0, headerSize, 15: 0}
	}
	w.head = source.Bytes("TIFF header", append(head, w.directory(0)...))
}

func (w *tiff) pageSize() int64 { return w.height * w.width * w.channels * w.itemSize }

// padding makes the directories after the pixels start at an even offset.
func (w *tiff) padding() int64 { return min(w.pages-1, w.pages*w.pageSize()%2) }

func (w *tiff) tailSize() int64 { return w.padding() + (w.pages-1)*w.directorySize }

func (w *tiff) Size(n int64) int64 { return w.head.Size() + n + w.tailSize() }

func (w *tiff) Encode(items source.Source) source.Source {
	if w.pages == 1 {
		return source.Concat(items.Name(), w.head, items)
	}
	later := generated{"TIFF directories", (w.pages - 1) * w.directorySize, w.directorySize,
		func(_ context.Context, dst []byte, i int64) ([]byte, error) {
			return append(dst, w.directory(i+1)...), nil
		}}
	return source.Concat(items.Name(), w.head, items, source.Zeros(w.padding()), later)
}

func (w *tiff) directoryOffset(page int64) int64 {
	switch page {
	case 0:
		return headerSize
	case w.pages:
		return 0
	}
	return headerSize + w.pages*w.pageSize() + w.padding() + page*w.directorySize
}

// A field is a tag and its values. A rational is two of them.
type field struct {
	tag, kind uint16
	values    []int64
}

func (w *tiff) fields(page int64) []field {
	perChannel := func(v int64) []int64 { return []int64{v, v, v, v}[:w.channels] }
	photometric, offset := int64(1), uint16(long) // black is zero
	if w.channels > 1 {
		photometric = 2 // RGB
	}
	if w.big {
		offset = long8
	}
	x, y, unit := []int64{1, 1}, []int64{1, 1}, int64(1) // no unit
	if perY, perX := perCentimetre(w.pixelSize[0]), perCentimetre(w.pixelSize[1]); perY != nil && perX != nil {
		x, y, unit = perX, perY, 3
	}
	fields := []field{
		{256, long, []int64{w.width}},
		{257, long, []int64{w.height}},
		{258, short, perChannel(8 * w.itemSize)},
		{259, short, []int64{1}}, // uncompressed
		{262, short, []int64{photometric}},
		{273, offset, []int64{headerSize + w.directorySize + page*w.pageSize()}},
		{277, short, []int64{w.channels}},
		{278, long, []int64{w.height}},
		{279, offset, []int64{w.pageSize()}},
		{282, rational, x},
		{283, rational, y},
		{284, short, []int64{1}}, // channels last
		{296, short, []int64{unit}},
	}
	if w.channels == 4 {
		fields = append(fields, field{338, short, []int64{2}}) // alpha is not premultiplied
	}
	return append(fields, field{339, short, perChannel(w.sampleFormat)})
}

// perCentimetre returns pixels a centimetre as a fraction, or nil if none fits.
func perCentimetre(metres float64) []int64 {
	count := 0.01 / metres
	if !(count > 1e-6 && count < math.MaxUint32) {
		return nil
	}
	denominator := math.Floor(math.MaxUint32 / max(count, 1))
	return []int64{int64(math.Round(count * denominator)), int64(denominator)}
}

// directory returns a page's entries, followed by the values too long for them.
func (w *tiff) directory(page int64) []byte {
	countSize, wordSize := 2, 4
	if w.big {
		countSize, wordSize = 8, 8
	}
	fields := w.fields(page)
	out := appendInt(nil, int64(len(fields)), countSize)
	overflowAt := w.directoryOffset(page) + int64(countSize+len(fields)*(4+2*wordSize)+wordSize)
	var overflow []byte
	for _, f := range fields {
		count, size := len(f.values), 4
		switch f.kind {
		case short:
			size = 2
		case long8:
			size = 8
		case rational:
			count /= 2
		}
		var data []byte
		for _, v := range f.values {
			data = appendInt(data, v, size)
		}
		if len(data) > wordSize {
			data, overflow = appendInt(nil, overflowAt+int64(len(overflow)), wordSize), append(overflow, data...)
		}
		out = appendInt(appendInt(appendInt(out, int64(f.tag), 2), int64(f.kind), 2), int64(count), wordSize)
		out = append(append(out, data...), make([]byte, wordSize-len(data))...)
	}
	out = append(appendInt(out, w.directoryOffset(page+1), wordSize), overflow...)
	return append(out, make([]byte, -len(out)&(headerSize-1))...)
}

func appendInt(dst []byte, v int64, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(v))[:len(dst)+size]
}
