package tiff

import (
	"errors"
	"slices"

	"github.com/arrayfs/arrayfs/formats/internal/jpegcodec"
	"github.com/arrayfs/arrayfs/formats/internal/lzw"
	"github.com/arrayfs/arrayfs/formats/internal/webpcodec"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

const uncompressed, faxRuns, group3, group4, jpegCoded = 1, 2, 3, 4, 7

// A coding is one value of the compression tag.
type coding struct {
	name string
	// decode returns how much of dst it filled. The picture lies in the first
	// need bytes; a segment at its lower edge may or may not hold the rest.
	decode func(p *page, dst, stored []byte, need int) (int, error)
	// maxRatio is the most that it can expand, or 0 if there is no useful bound.
	maxRatio int64
	// bits is the only sample width that it takes, or 0 for any.
	bits int
	// predicted is set if the predictor tag applies.
	predicted bool
}

var (
	deflate   = coding{name: "deflate", decode: exactly(codec.Zlib), maxRatio: codec.MaxDeflateRatio, predicted: true}
	zstandard = coding{name: "Zstandard", decode: exactly(codec.Zstd), predicted: true}
	codings   = map[int]coding{
		uncompressed: {name: "uncompressed", decode: upTo(copyStored), maxRatio: 1, predicted: true},
		faxRuns:      {name: "CCITT run lengths", decode: decodeFax, bits: 1},
		group3:       {name: "CCITT group 3", decode: decodeFax, bits: 1},
		group4:       {name: "CCITT group 4", decode: decodeFax, bits: 1},
		5:            {name: "LZW", decode: upTo(lzw.TIFF), maxRatio: 4096, predicted: true},
		jpegCoded:    {name: "JPEG", decode: decodeJPEG, maxRatio: 2048, bits: 8},
		8:            deflate,
		32773:        {name: "PackBits", decode: upTo(decodePackBits), maxRatio: 64, predicted: true},
		32946:        deflate,
		34925:        {name: "LZMA", decode: exactly(codec.XZ), predicted: true},
		34926:        zstandard,
		50000:        zstandard,
		50001:        {name: "WebP", decode: decodeWebP, bits: 8},
	}
)

// upTo adapts a codec that stops when dst is full.
func upTo(decode func(dst, stored []byte) (int, error)) func(*page, []byte, []byte, int) (int, error) {
	return func(_ *page, dst, stored []byte, need int) (int, error) { return decode(dst[:need], stored) }
}

// exactly adapts a codec that must be told the length. Writers crop the last
// strip and pad the last tiles, but some do the opposite.
func exactly(decode func(dst, stored []byte) error) func(*page, []byte, []byte, int) (int, error) {
	return func(p *page, dst, stored []byte, need int) (int, error) {
		usual, other := need, len(dst)
		if p.tiled {
			usual, other = other, usual
		}
		err := decode(dst[:usual], stored)
		if err != nil && other != usual && decode(dst[:other], stored) == nil {
			return other, nil
		}
		return usual, err
	}
}

func copyStored(dst, stored []byte) (int, error) { return copy(dst, stored), nil }

// decodePackBits reads runs that start with a signed byte n: n+1 literal
// bytes, or if n is negative one byte to write 1-n times. -128 is padding.
func decodePackBits(dst, stored []byte) (int, error) {
	filled := 0
	for filled < len(dst) && len(stored) >= 2 {
		switch n := int(int8(stored[0])); {
		case n >= 0:
			end := min(2+n, len(stored))
			filled += copy(dst[filled:], stored[1:end])
			stored = stored[end:]
		case n == -128:
			stored = stored[1:]
		default:
			for end := min(filled+1-n, len(dst)); filled < end; filled++ {
				dst[filled] = stored[1]
			}
			stored = stored[2:]
		}
	}
	return filled, nil
}

// decodeJPEG puts the tables that a page's segments share in front of one.
// Both are streams of their own, from a start marker to an end marker.
func decodeJPEG(p *page, dst, stored []byte, _ int) (int, error) {
	const markerSize = 2
	if len(stored) < markerSize {
		return 0, errors.New("it is empty")
	}
	var tables []byte
	if len(p.jpegTables) > 2*markerSize {
		tables = p.jpegTables[markerSize : len(p.jpegTables)-markerSize]
	}
	colours := jpegcodec.ByMarkers
	if p.photometric == rgb {
		colours = jpegcodec.NotYCbCr
	}
	return jpegcodec.Decode(dst, slices.Concat(stored[:markerSize], tables, stored[markerSize:]), p.segment(), colours)
}

func decodeWebP(p *page, dst, stored []byte, _ int) (int, error) {
	return webpcodec.DecodePart(dst, stored, p.segment())
}
