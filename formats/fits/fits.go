// Package fits reads the images of FITS files (FITS Standard 4.0) as their stored
// values. The module astrogo/fitsio reads every image into memory as it opens a file.
package fits

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/formats/internal/dense"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is FITS. A file is a run of header and data units (HDUs). The header and
// the data are each padded to whole blocks, and the data are big-endian:
//
//	|BITPIX| / 8 * GCOUNT * (PCOUNT + NAXIS1 * ... * NAXISn) bytes
var Format = &formats.Format{
	Name:       "fits",
	Extensions: []string{".fits", ".fit", ".fts"},
	Sniff:      magics.Sniff(primaryMagic),
	Open:       open,
}

const (
	primaryMagic, extensionMagic = "SIMPLE  =", "XTENSION="

	maxAxes = 999
	maxHDUs = 1 << 20
)

var types = map[int64]dtype.Type{
	8: dtype.Uint8, 16: dtype.Int16, 32: dtype.Int32, 64: dtype.Int64, -32: dtype.Float32, -64: dtype.Float64,
}

// An hdu is a parsed header, and where its data lie.
type hdu struct {
	cards      value.Object
	item       dtype.Type
	shape      []int64 // in C order
	data, size int64
}

func open(ctx context.Context, _ *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	if magic, err := source.Read(ctx, src, 0, int64(len(primaryMagic))); err != nil {
		return nil, err
	} else if string(magic) != primaryMagic {
		return nil, source.Unsupportedf(src, "it does not begin as a FITS file does")
	}
	starts, warning, err := findHDUs(ctx, src)
	if err != nil {
		return nil, err
	}
	group := children.Numbered(len(starts), func(ctx context.Context, i int) (formats.Dataset, error) {
		h, err := readHDU(ctx, src, starts[i])
		if err != nil {
			return nil, err
		}
		return h.open(src, i)
	})
	if warning != nil {
		group.Warnings = []error{warning}
	}
	return group, nil
}

// findHDUs returns where each HDU starts. One with a damaged header is the last.
func findHDUs(ctx context.Context, src source.Source) (starts []int64, warning, err error) {
	for at := int64(0); len(starts) < maxHDUs; {
		starts = append(starts, at)
		h, err := readHDU(ctx, src, at)
		if err != nil {
			if at > 0 && errors.Is(err, fault.ErrDamaged) {
				return starts, err, nil
			}
			return nil, nil, err
		}
		if cut := source.CheckRange(src, h.data, h.size); cut != nil {
			if at == 0 && h.data == src.Size() {
				return nil, nil, cut
			}
			return starts, cut, nil
		}
		at = h.data + (h.size+blockSize-1)/blockSize*blockSize
		if at > src.Size() { // Some writers leave the padding out, so this need not be damage.
			return starts, fmt.Errorf("%s: it ends inside the padding of HDU %d, so later HDUs may be missing", src.Name(), len(starts)-1), nil
		}
		next, err := source.Read(ctx, src, at, min(src.Size()-at, int64(len(extensionMagic))))
		switch {
		case errors.Is(err, fault.ErrDamaged):
			return starts, err, nil
		case err != nil:
			return nil, nil, err
		case len(bytes.Trim(next, "\x00")) == 0:
			return starts, nil, nil
		case !bytes.HasPrefix([]byte(extensionMagic), next):
			return starts, source.Damagedf(src, at, "what follows HDU %d is no extension, and is left out", len(starts)-1), nil
		}
	}
	return nil, nil, source.Unsupportedf(src, "it has more than the limit of %d HDUs", maxHDUs)
}

func readHDU(ctx context.Context, src source.Source, at int64) (*hdu, error) {
	cards, end, err := readCards(ctx, src, at)
	if err != nil {
		return nil, err
	}
	h := &hdu{cards: parseCards(cards), data: end}
	count := func(keyword string, otherwise, limit int64) int64 {
		v := h.cards.Get(keyword)
		if v == nil && otherwise >= 0 {
			return otherwise
		}
		n, ok := v.(value.Int)
		if ok && n >= 0 && int64(n) <= limit {
			return int64(n)
		}
		if err == nil {
			err = source.Damagedf(src, at, "a header's %s is %.80s, where a count belongs", keyword, value.Append(nil, v))
		}
		return 0
	}
	const required = -1
	for axis := count("NAXIS", required, maxAxes); axis > 0 && err == nil; axis-- {
		h.shape = append(h.shape, count("NAXIS"+strconv.FormatInt(axis, 10), required, dense.MaxBytes))
	}
	parameters, groups := count("PCOUNT", 0, dense.MaxBytes), count("GCOUNT", 1, dense.MaxBytes)
	if err != nil {
		return nil, err
	}
	bits, _ := h.cards.Get("BITPIX").(value.Int)
	item, ok := types[int64(bits)]
	if !ok {
		return nil, source.Damagedf(src, at, "a header's BITPIX is %.80s, and not 8, 16, 32, 64, -32 or -64", value.Append(nil, h.cards.Get("BITPIX")))
	}
	h.item = item.WithOrder(true)
	if len(h.shape) == 0 {
		return h, nil
	}
	lengths := h.shape
	if h.hasRandomGroups() {
		lengths = lengths[:len(lengths)-1]
	}
	items, ok := shapes.ProductUpTo(dense.MaxBytes, lengths...)
	if ok {
		h.size, ok = shapes.ProductUpTo(dense.MaxBytes, int64(item.Size), groups, parameters+items)
	}
	if !ok {
		return nil, source.Damagedf(src, at, "a header declares more data than any file holds")
	}
	return h, nil
}

func (h *hdu) hasRandomGroups() bool {
	return h.cards.Get("GROUPS") == value.Bool(true) && h.cards.Get("NAXIS1") == value.Int(0)
}

func (h *hdu) open(src source.Source, number int) (formats.Dataset, error) {
	kind, _ := h.cards.Get("XTENSION").(value.Text)
	isImage := number == 0 || kind == "IMAGE" || kind == "IUEIMAGE"
	switch {
	case !isImage && h.cards.Get("ZIMAGE") == value.Bool(true):
		return nil, source.Unsupportedf(src, "HDU %d is a tile-compressed image, which arrayfs does not read; decompress the file with funpack", number)
	case !isImage:
		return nil, source.Unsupportedf(src, "HDU %d is a %.20q extension, and arrayfs reads only images; read tables with astropy", number, kind)
	case h.hasRandomGroups():
		return nil, source.Unsupportedf(src, "HDU %d holds random groups, and arrayfs reads only images; read them with astropy", number)
	case len(h.shape) == 0:
		group := children.Numbered(0, nil)
		group.Attrs = h.cards
		return group, nil
	case h.cards.Get("GCOUNT") == value.Int(0):
		return nil, source.Damagedf(src, h.data, "HDU %d is an image, but its GCOUNT is 0", number)
	}
	array, err := dense.At(src, h.data, h.item, h.shape)
	if err != nil {
		return nil, err
	}
	var placing []string
	for _, card := range h.cards {
		if placesPixels.MatchString(card.Key) {
			placing = append(placing, card.Key)
		}
	}
	array.Data = array.Data.WithAttrs(h.cards).TieAttrs(0, len(h.shape), placing...)
	return array, nil
}

// placesPixels matches the keywords that count an image's pixels, or map them to the world.
var placesPixels = regexp.MustCompile(`^(NAXIS\d{0,3}|(CRPIX|CDELT)\d\d?[A-Z]?|(CD|PC)\d\d?_\d\d?[A-Z]?)$`)
