// Package seq reads uncompressed monochrome Norpix StreamPix sequences, and the
// corrections that Direct Electron cameras save beside them.
package seq

import (
	"context"
	"encoding/binary"
	"strings"
	"unicode/utf16"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is SEQ.
var Format = &formats.Format{Name: "seq", Extensions: []string{".seq"}, Sniff: sniff, Open: open}

// A file is this header, little-endian. From 1024, or 8192 in version 5 and
// later, come the frames, Stride bytes apart with a time stamp after each.
type header struct {
	Magic          uint32
	_              [24]byte
	Version, _     int32
	Description    [256]uint16
	Width, Height  uint32 // at 548
	Bits, RealBits uint32
	_, ImageFormat uint32
	Allocated, _   uint32
	Stride         uint32 // at 580
	FrameRate      float64
	_              [7]uint32
	Compression    uint32 // at 620
}

const (
	magic      = 0xFEED
	monochrome = 100
)

var items = map[uint32]dtype.Type{8: dtype.Uint8, 16: dtype.Uint16, 32: dtype.Uint32, 64: dtype.Uint64}

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if len(head) >= 4 && binary.LittleEndian.Uint32(head) == magic {
		return formats.Likely
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	var h header
	if err := frames.ReadStruct(ctx, in.File, 0, binary.LittleEndian, &h); err != nil {
		return nil, err
	}
	item, known := items[h.Bits]
	switch {
	case h.Magic != magic:
		return nil, source.Unsupportedf(in.File, "it is not a Norpix sequence")
	case h.Compression != 0 || h.ImageFormat != monochrome || !known:
		return nil, source.Unsupportedf(in.File, "it has image format %d, compression %d and %d bits a pixel; export it as uncompressed monochrome",
			h.ImageFormat, h.Compression, h.Bits)
	}
	set, err := frames.New(in.File, item, int64(h.Height), int64(h.Width))
	if err != nil {
		return nil, err
	}
	footer, start := int64(h.Stride)-set.FrameSize(), int64(1024)
	if footer < 0 {
		return nil, source.Damagedf(in.File, 580, "frames of %d bytes cannot lie %d apart", set.FrameSize(), h.Stride)
	}
	if h.Version >= 5 {
		start = 8192
	}
	set.AddAll(in.File, start, 0, footer)
	if set.Count() < int64(h.Allocated) {
		set.Warn(fault.Damagedf("%s: its header declares %d frames but only %d are whole", in.Name(), h.Allocated, set.Count()))
	}
	a, err := set.Array(env.Runtime, frames.Scan{Axes: []tiles.Axis{{Name: "t", Unit: "s", Scale: 1 / h.FrameRate}}}, h.attrs())
	if err != nil {
		return nil, err
	}
	a.Corrections = func(ctx context.Context) (formats.Corrections, error) {
		return corrections(ctx, env, in, a.Data.FrameShape())
	}
	return a, nil
}

func (h *header) attrs() value.Object {
	description, _, _ := strings.Cut(string(utf16.Decode(h.Description[:])), "\x00")
	return value.Object{}.
		With("version", value.Int(h.Version)).
		With("description", value.Text(description)).
		With("bit_depth", value.Int(h.RealBits)).
		With("frame_rate_hz", value.Float(h.FrameRate))
}
