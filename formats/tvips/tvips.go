// Package tvips reads TVIPS camera streams: X_000.tvips and the files numbered after it.
package tvips

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is TVIPS.
var Format = &formats.Format{Name: "tvips", Extensions: []string{".tvips"}, Sniff: sniff, Open: open}

// The first file starts with this header, little-endian and padded to 256
// bytes. All else is frames, with FrameHeaderSize bytes before each.
type header struct {
	Size, Version            int32
	Width, Height, Bits      int32
	X, Y, BinX, BinY         int32
	PixelSize                int32 // in nanometres
	Kilovolts, Magnification int32
	FrameHeaderSize          int32 // from version 2
}

const (
	headerSize        = 256
	frameHeaderSizeV1 = 12
	// positionOffset is where a long enough frame header has the scan's x and y as float32.
	positionOffset = 68
	// maxSearched bounds the frames that are searched for the scan's start, and then for its first row's end.
	maxSearched = 4096
)

var items = map[int32]dtype.Type{8: dtype.Uint8, 16: dtype.Uint16}

func (h *header) fits() bool {
	return h.Size == headerSize && (h.Version == 1 || h.Version == 2) && items[h.Bits].Size > 0
}

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	var h header
	if _, err := binary.Decode(head, binary.LittleEndian, &h); err == nil && h.fits() {
		return formats.Likely
	}
	return formats.IfNamed // A later file has no header.
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	folder, members, err := findSet(ctx, in)
	if err != nil {
		return nil, err
	}
	first, err := folder.Open(ctx, members[0].Name)
	if err != nil {
		return nil, err
	}
	h, err := readHeader(ctx, first)
	if err != nil {
		return nil, err
	}
	set, err := frames.New(first, items[h.Bits], int64(h.Height), int64(h.Width))
	if err != nil {
		return nil, err
	}
	start := int64(headerSize)
	err = set.AddNumbered(ctx, folder, members, 0, func(_ context.Context, file source.Source) (bool, error) {
		whole := set.AddAll(file, start, int64(h.FrameHeaderSize), 0)
		start = 0
		return whole, nil
	})
	if err != nil {
		return nil, err
	}
	scan, err := findScan(ctx, set, int64(h.FrameHeaderSize))
	if err != nil {
		return nil, err
	}
	a, err := set.Array(env.Runtime, scan, h.attrs())
	if err != nil {
		return nil, err
	}
	if a.Set = first.Name(); h.BinX <= 1 && h.BinY <= 1 {
		frames.SetPixelSize(a, float64(h.PixelSize)/1e9, float64(h.PixelSize)/1e9)
	}
	return a, nil
}

// findSet returns the files of the named one's set, or it alone if it is in none.
func findSet(ctx context.Context, in formats.Input) (*frames.Folder, []frames.Member, error) {
	folder, err := frames.FolderOf(ctx, in.Place)
	if err != nil {
		return nil, nil, err
	}
	stem, _ := frames.Split(in.Base)
	members, err := folder.Numbered(ctx, frames.TrimNumber(stem), ".tvips", 3)
	members = slices.DeleteFunc(members, func(m frames.Member) bool { return m.Number < 0 })
	if !slices.ContainsFunc(members, func(m frames.Member) bool { return m.Name == in.Base }) || members[0].Number != 0 {
		members = []frames.Member{{Name: in.Base}}
	}
	return folder, members, err
}

func readHeader(ctx context.Context, first source.Source) (h header, err error) {
	if err := frames.ReadStruct(ctx, first, 0, binary.LittleEndian, &h); err != nil {
		return h, err
	}
	if h.Version == 1 {
		h.FrameHeaderSize = frameHeaderSizeV1
	}
	if !h.fits() || h.FrameHeaderSize < 0 {
		return h, source.Unsupportedf(first, "it has no TVIPS header of version 1 or 2, with 8 or 16 bits; a later file of a set needs the one numbered 000 beside it")
	}
	return h, nil
}

// findScan follows the beam's position through the frame headers. The scan
// starts one frame before the first step from the origin, and a row ends where x falls.
func findScan(ctx context.Context, set *frames.Set, frameHeaderSize int64) (frames.Scan, error) {
	if frameHeaderSize < positionOffset+8 {
		return frames.Scan{}, nil
	}
	start, widest, sawOrigin := int64(-1), 0.0, false
	for i := int64(0); i < set.Count() && i <= max(start, 0)+maxSearched; i++ {
		var b [8]byte
		if err := set.ReadHeader(ctx, i, b[:], frameHeaderSize-positionOffset); err != nil {
			return frames.Scan{}, err
		}
		x, y := coordinate(b[:]), coordinate(b[4:])
		switch {
		case start < 0 && sawOrigin && x == 1 && y == 0:
			start, widest = i-1, x
		case start < 0:
			sawOrigin = sawOrigin || x == 0 && y == 0
		case x >= widest:
			widest = x
		case widest < float64(set.Count()-start):
			columns := int64(widest) + 1
			return frames.Scan{Shape: []int64{(set.Count() - start) / columns, columns}, Start: start, Within: true}, nil
		}
	}
	return frames.Scan{}, nil
}

func coordinate(b []byte) float64 {
	return math.Trunc(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
}

func (h *header) attrs() value.Object {
	return value.Object{}.
		With("version", value.Int(h.Version)).
		With("offset", value.List{value.Int(h.Y), value.Int(h.X)}).
		With("binning", value.List{value.Int(h.BinY), value.Int(h.BinX)}).
		With("pixel_size_nm", value.Int(h.PixelSize)).
		With("high_tension", value.Int(h.Kilovolts)).
		With("magnification", value.Int(h.Magnification))
}
