// Package blo reads NanoMEGAS ASTAR block files: a scan of square diffraction patterns.
package blo

import (
	"context"
	"encoding/binary"
	"regexp"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is BLO.
var Format = &formats.Format{Name: "blo", Extensions: []string{".blo"}, Sniff: magics.Sniff(magic), Open: open}

// A file is, little-endian:
//
//	0        header
//	240      a note, as text
//	Preview  a virtual bright-field image
//	Frames   NY * NX times: u16 0x55AA, u32 number, Side * Side pixels
type header struct {
	Magic           [6]byte
	Version         uint16
	Preview, Frames uint32
	_               uint32
	Side, _, NX, NY uint16
	ScanRotation    uint16  // in hundredths of a degree
	StepX, StepY    float64 // in nanometres
	Volts           uint32
	PixelsPerMetre  uint16
	CameraLength    uint32 // in tenths of a millimetre
}

const (
	magic           = "IMGBLO"
	noteOffset      = 240
	maxNote         = 64 << 10
	frameHeaderSize = 6
)

var bitDepth = regexp.MustCompile(`(?i)blo bit depth:\s*(\d+) bits`)

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	var h header
	if err := frames.ReadStruct(ctx, in.File, 0, binary.LittleEndian, &h); err != nil {
		return nil, err
	}
	if string(h.Magic[:]) != magic || h.Version != 258 && h.Version != 259 {
		return nil, source.Unsupportedf(in.File, "it is not a BLO file of version 258 or 259")
	}
	if h.Frames < noteOffset || h.NX == 0 || h.NY == 0 {
		return nil, source.Damagedf(in.File, 12, "its header puts %d x %d frames at offset %d", h.NY, h.NX, h.Frames)
	}
	note, err := source.Read(ctx, in.File, noteOffset, min(max(int64(min(h.Preview, h.Frames))-noteOffset, 0), maxNote))
	if err != nil {
		return nil, err
	}
	item := dtype.Uint8
	if depth := bitDepth.FindSubmatch(note); h.Version == 259 && depth != nil && string(depth[1]) != "8" {
		if string(depth[1]) != "16" {
			return nil, source.Unsupportedf(in.File, "its pixels have %.9s bits; arrayfs reads 8 and 16", depth[1])
		}
		item = dtype.Uint16
	}
	set, err := frames.New(in.File, item, int64(h.Side), int64(h.Side))
	if err != nil {
		return nil, err
	}
	set.Add(set.Fit(in.File, int64(h.Frames), frameHeaderSize, 0))
	scan := frames.Scan{Shape: []int64{int64(h.NY), int64(h.NX)}, Axes: []tiles.Axis{{Unit: "nm", Scale: h.StepY}, {Unit: "nm", Scale: h.StepX}}}
	a, err := set.Array(env.Runtime, scan, h.attrs(note))
	if err != nil {
		return nil, err
	}
	frames.SetPixelSize(a, 1/float64(h.PixelsPerMetre), 1/float64(h.PixelsPerMetre))
	a.Data = a.Data.TieAttrs(0, 2, "scan_step_nm")
	return a, nil
}

func (h *header) attrs(note []byte) value.Object {
	return value.Object{}.
		With("scan_step_nm", value.List{value.Float(h.StepY), value.Float(h.StepX)}).
		With("scan_rotation_deg", value.Float(h.ScanRotation)/100).
		With("voltage_v", value.Int(h.Volts)).
		With("camera_length_mm", value.Float(h.CameraLength)/10).
		With("note", frames.Label(note))
}
