package tiff

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/ifd"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Values of the photometric and predictor tags.
const (
	blackIsZero, rgb, paletted, yCbCr             = 1, 2, 3, 6
	noPredictor, integerPredictor, floatPredictor = 1, 2, 3
)

const (
	maxSegments = 1 << 26 // in one page
	maxSamples  = 1<<16 - 1
)

// A page is one picture, stored as segments: strips or tiles, in reading
// order. A planar page has all the segments of one channel before the next's.
type page struct {
	raster.Picture
	file *ifd.File
	at   int64 // of its directory
	// tile is the size of a segment. Only the last strip of a plane is cropped.
	tileWidth, tileHeight int
	tiled                 bool
	planes                int
	offsets, sizes        []int64

	bits, compression, predictor, photometric int
	lowBitFirst                               bool
	faxOptions                                int
	jpegTables, palette                       []byte
	noData                                    string

	// declared is the pages of the stack that it says it starts, and count those that it stands for.
	metaMorphPlanes, declared, count int64

	// shaped is what tifffile's description on the page says, or nil.
	shaped *shapedDescription
	// subs are the pages of its SubIFDs.
	subs []*page

	// lost is set where it stands for the pages after damage.
	preview, lost bool
	// refusal is why the pixels cannot be read. Other pages still can.
	refusal error
}

func parsePage(ctx context.Context, d *ifd.Directory) (*page, error) {
	p := &page{
		file:        d.File,
		at:          d.At,
		count:       1,
		Picture:     raster.Picture{Width: d.Scalar(ctx, tagWidth, 0), Height: d.Scalar(ctx, tagHeight, 0), Channels: d.Scalar(ctx, tagSamples, 1)},
		planes:      1,
		bits:        d.Scalar(ctx, tagBitsPerSample, 1),
		compression: d.Scalar(ctx, tagCompression, uncompressed),
		predictor:   d.Scalar(ctx, tagPredictor, noPredictor),
		photometric: d.Scalar(ctx, tagPhotometric, blackIsZero),
		lowBitFirst: d.Scalar(ctx, tagFillOrder, 1) == 2,
		faxOptions:  d.Scalar(ctx, tagT4Options, 0),
		jpegTables:  []byte(d.Text(ctx, tagJPEGTables)),
		noData:      strings.TrimSpace(d.Text(ctx, tagGDALNoData)),
		preview:     d.Scalar(ctx, tagSubfileType, 0)&1 != 0,
	}
	p.metaMorphPlanes = d.Count(tagMetaMorphPlanes)
	if d.Scalar(ctx, tagPlanar, 1) == 2 {
		p.planes = p.Channels
	}
	if !codings[p.compression].predicted {
		p.predictor = noPredictor
	}
	if err := p.findSegments(ctx, d); err != nil {
		return nil, err
	}
	if p.refusal = p.checkCoding(ctx, d); p.refusal == nil {
		p.correctSizes()
	}
	if p.photometric == paletted {
		p.palette = palette(d.Numbers(ctx, tagColourMap, 3<<16))
	}
	return p, d.Err
}

// standIn returns a page like p for one that cannot be found.
func (p *page) standIn(why error) *page {
	lost := *p
	lost.lost, lost.refusal = true, why
	lost.declared, lost.count, lost.shaped, lost.subs = 0, 1, nil, nil
	return &lost
}

// plane returns one channel of a planar page as a page.
func (p *page) plane(channel int) *page {
	one, each := *p, p.across()*p.down()
	one.Channels, one.planes = 1, 1
	one.offsets, one.sizes = p.offsets[channel*each:][:each], p.sizes[channel*each:][:each]
	return &one
}

func (p *page) across() int { return (p.Width + p.tileWidth - 1) / p.tileWidth }
func (p *page) down() int   { return (p.Height + p.tileHeight - 1) / p.tileHeight }

func (p *page) findSegments(ctx context.Context, d *ifd.Directory) error {
	offsets, sizes := uint16(tagStripOffsets), uint16(tagStripSizes)
	p.tileWidth, p.tileHeight = d.Scalar(ctx, tagTileWidth, 0), d.Scalar(ctx, tagTileHeight, 0)
	if p.tiled = p.tileWidth > 0; !p.tiled {
		p.tileWidth, p.tileHeight = p.Width, min(d.Scalar(ctx, tagRowsPerStrip, p.Height), p.Height)
	} else if d.Scalar(ctx, tagTileOffsets, -1) >= 0 {
		offsets, sizes = tagTileOffsets, tagTileSizes
	}
	if d.Err != nil {
		return d.Err
	}
	if min(p.Width, p.Height, p.Channels, p.tileWidth, p.tileHeight) <= 0 || p.Channels > maxSamples {
		return source.Damagedf(d.Src, d.At, "a page has shape %d in pieces of %d x %d", p.Shape(), p.tileHeight, p.tileWidth)
	}
	if p.across()*p.down() > maxSegments/p.planes || p.Width*p.Height > math.MaxInt64/16/p.Channels {
		return source.Unsupportedf(d.Src, "a page of shape %d is past the limit of %d strips or tiles", p.Shape(), maxSegments)
	}
	count := p.across() * p.down() * p.planes
	p.offsets, p.sizes = d.Numbers(ctx, offsets, int64(count)), d.Numbers(ctx, sizes, int64(count))
	if len(p.sizes) == 0 {
		p.sizes = make([]int64, len(p.offsets)) // Old writers leave them out.
	}
	if d.Err == nil && min(len(p.offsets), len(p.sizes)) < count {
		return source.Damagedf(d.Src, d.At, "a page needs %d strips or tiles, and lists %d", count, min(len(p.offsets), len(p.sizes)))
	}
	return d.Err
}

// correctSizes replaces lengths that writers get wrong: all 0, or too few for pixels
// that are uncompressed. A segment then has all the room up to whatever comes next.
func (p *page) correctSizes() {
	var starts []int64
	someKnown := slices.Max(p.sizes) > 0
	for i, offset := range p.offsets {
		need := int64(1)
		if p.compression == uncompressed {
			need = int64(p.rows(i)) * int64(p.packedRow())
		}
		if offset == 0 || offset == math.MaxInt64 || p.sizes[i] >= need {
			continue
		}
		if starts == nil {
			starts = append(slices.Clone(p.offsets), p.at, math.MaxInt64)
			slices.Sort(starts)
		}
		first, _ := slices.BinarySearch(starts, offset)
		room := starts[first+1] - offset
		switch {
		case p.sizes[i] == 0 && someKnown && room == 0: // It was never written, and the next took its place.
			p.offsets[i] = 0
		case p.sizes[i] == 0 && someKnown:
		case p.compression == uncompressed:
			p.sizes[i] = room
		default:
			p.sizes[i] = max(min(room, p.file.Src.Size()-offset, 2*int64(p.tileHeight)*int64(p.packedRow())+1<<16), 0)
		}
	}
}

// checkCoding sets the type, and returns why the page cannot be decoded.
func (p *page) checkCoding(ctx context.Context, d *ifd.Directory) error {
	format := d.Scalar(ctx, tagSampleFormat, 1)
	p.Type = sampleType(format, p.bits)
	if p.wholeBytes() {
		p.Type = p.Type.WithOrder(p.file.Order.String() == "BigEndian" && p.predictor != floatPredictor)
	}
	differs := func(tag uint16, first int) bool {
		return slices.ContainsFunc(d.Numbers(ctx, tag, int64(p.Channels)), func(n int64) bool { return n != int64(first) })
	}
	coding, known := codings[p.compression]
	switch {
	case p.Type.Size == 0:
		return source.Unsupportedf(d.Src, "TIFF sample format %d at %d bits is not read", format, p.bits)
	case differs(tagBitsPerSample, p.bits) || differs(tagSampleFormat, format):
		return source.Unsupportedf(d.Src, "TIFF channels of different types are not read")
	case !known:
		return source.Unsupportedf(d.Src, "TIFF compression %d is not read; save it with deflate, LZW or Zstandard", p.compression)
	case coding.bits != 0 && coding.bits != p.bits:
		return source.Unsupportedf(d.Src, "%s at %d bits a sample is not read", coding.name, p.bits)
	case p.predictor != noPredictor && (p.predictor > floatPredictor || !p.wholeBytes() && (p.predictor == floatPredictor || p.bits == 1) || p.Type.Kind == dtype.Complex):
		return source.Unsupportedf(d.Src, "TIFF predictor %d on %d-bit samples is not read", p.predictor, p.bits)
	case p.photometric == yCbCr && p.compression != jpegCoded && d.Scalar(ctx, tagSubsampling, 1) != 1:
		return source.Unsupportedf(d.Src, "subsampled YCbCr is read only with JPEG compression")
	case d.Scalar(ctx, tagImageDepth, 1) != 1:
		return source.Unsupportedf(d.Src, "TIFF pages with depth are not read; save each slice as a page")
	}
	return nil
}

// sampleType returns the type that tifffile gives, or one of size 0.
func sampleType(format, bits int) dtype.Type {
	const unsigned, signed, float, undefined, complexFloat = 1, 2, 3, 4, 6
	size := bits / 8
	switch whole := bits >= 8 && bits&(bits-1) == 0; {
	case format == float && whole && size >= 2 && size <= 8:
		return dtype.Type{Kind: dtype.Float, Size: size}
	case format == complexFloat && (bits == 64 || bits == 128):
		return dtype.Type{Kind: dtype.Complex, Size: size}
	case format == signed && whole && size <= 8:
		return dtype.Type{Kind: dtype.Int, Size: size}
	case format != unsigned && format != undefined || bits < 1:
	case bits == 1:
		return dtype.Boolean
	case bits <= 8:
		return dtype.Uint8
	case bits <= 16:
		return dtype.Uint16
	case bits <= 32:
		return dtype.Uint32
	case bits == 64:
		return dtype.Uint64
	}
	return dtype.Type{}
}

func (p *page) wholeBytes() bool { return p.bits == 8*p.Type.Size }

// asStored reports that segments hold the pixels just as they are served.
func (p *page) asStored() bool {
	return p.refusal == nil && p.compression == uncompressed && p.wholeBytes() && p.planes == 1 && !p.lowBitFirst && p.predictor == noPredictor
}

// contiguous reports that the whole picture lies in the file as it is served.
func (p *page) contiguous() bool {
	if !p.asStored() || p.tileWidth != p.Width || p.offsets[0] == 0 {
		return false
	}
	strip := int64(min(p.tileHeight, p.Height)) * int64(p.RowSize())
	for i, offset := range p.offsets {
		if start := int64(i) * strip; offset-start != p.offsets[0] || p.sizes[i] < min(strip, int64(p.Size())-start) {
			return false
		}
	}
	return true
}

// palette packs a colour map, which lists all reds, then greens, then blues, in 16 bits.
func palette(colourMap []int64) []byte {
	n := len(colourMap) / 3
	packed := make([]byte, 3*n)
	for i := range packed {
		packed[i] = byte(colourMap[i%3*n+i/3] >> 8)
	}
	return packed
}

// emptySample is what a segment that was never written holds: GDAL's value
// for "no data", or zero.
func (p *page) emptySample() []byte {
	number, _ := strconv.ParseFloat(p.noData, 64)
	bits := uint64(int64(number))
	switch {
	case p.Type.Kind == dtype.Float && p.Type.Size == 4:
		bits = uint64(math.Float32bits(float32(number)))
	case p.Type.Kind == dtype.Float && p.Type.Size == 8:
		bits = math.Float64bits(number)
	case p.Type.Kind != dtype.Int && p.Type.Kind != dtype.Uint:
		bits = 0
	}
	sample := make([]byte, p.Type.Size)
	for i := range sample {
		sample[i] = byte(bits >> (8 * i))
	}
	if p.Type.Big {
		slices.Reverse(sample)
	}
	return sample
}
