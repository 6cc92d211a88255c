// Package mrc reads MRC and CCP4 files: images, movies and volumes.
package mrc

import (
	"context"
	"encoding/binary"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is MRC.
var Format = &formats.Format{
	Name:       "mrc",
	Extensions: []string{".mrc", ".mrcs", ".map", ".ccp4"},
	Sniff:      sniff,
	Open:       open,
}

// A file is this header (MRC2014), Extended more bytes, and NZ sections of NY
// rows of NX items. Old files lack Map and Stamp.
type header struct {
	NX, NY, NZ, Mode int32
	Start, Sampling  [3]int32
	Cell, Angles     [3]float32 // in ångströms and degrees
	Axes             [3]int32
	Min, Max, Mean   float32
	SpaceGroup       int32
	Extended         int32
	_                [8]byte
	ExtendedType     [4]byte
	Version          int32
	_                [40]byte
	IMODStamp        int32 // at 152
	IMODFlags        int32
	_                [36]byte
	Origin           [3]float32
	Map, Stamp       [4]byte
	RMS              float32
	LabelCount       int32
	Labels           [10][80]byte
}

const (
	headerSize = 1024
	// maxMode is above every mode that has been defined.
	maxMode = 101
	// IMOD's bytes are unsigned, unless it sets a flag.
	imodStamp, imodSignedBytes = 1146047817, 1
)

var modes = map[int32]dtype.Type{
	0: dtype.Int8, 1: dtype.Int16, 2: dtype.Float32, 4: dtype.Complex64, 6: dtype.Uint16, 12: dtype.Float16,
}

// parse reads a header in the order of its stamp. Writers have left the stamp
// empty or wrong, so an order in which the header makes no sense loses.
func parse(b []byte) (h header, big, ok bool) {
	if len(b) < headerSize {
		return h, false, false
	}
	var swapped header
	_, _ = binary.Decode(b, binary.LittleEndian, &h) // The length was checked.
	_, _ = binary.Decode(b, binary.BigEndian, &swapped)
	stampedLittle := h.Stamp[0] == 0x44
	if swapped.plausible() && (!h.plausible() || h.Stamp[0] == 0x11 || !stampedLittle && swapped.items() < h.items()) {
		return swapped, true, true
	}
	return h, false, h.plausible()
}

func (h *header) plausible() bool {
	return h.NX > 0 && h.NY > 0 && h.NZ > 0 && h.Mode >= 0 && h.Mode <= maxMode && h.Extended >= 0
}

func (h *header) items() float64 { return float64(h.NX) * float64(h.NY) * float64(h.NZ) }

func sniff(_ context.Context, in formats.Input, head []byte) formats.Match {
	h, _, ok := parse(head)
	item, known := modes[h.Mode]
	switch {
	case !ok:
		return formats.No
	case string(h.Map[:3]) == "MAP":
		return formats.Sure
	case known && !source.TraitsOf(in.File).Sequential &&
		float64(in.File.Size()-headerSize-int64(h.Extended)) == h.items()*float64(item.Size):
		return formats.Likely
	}
	return formats.IfNamed
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	b, err := source.Read(ctx, in.File, 0, headerSize)
	if err != nil {
		return nil, err
	}
	h, big, ok := parse(b)
	if !ok {
		return nil, source.Damagedf(in.File, 0, "an MRC header cannot give %d x %d x %d items of mode %d", h.NZ, h.NY, h.NX, h.Mode)
	}
	item, ok := modes[h.Mode]
	if !ok {
		return nil, source.Unsupportedf(in.File, "it has MRC mode %d; arrayfs reads 0, 1, 2, 4, 6 and 12", h.Mode)
	}
	if h.Mode == 0 && h.IMODStamp == imodStamp && h.IMODFlags&imodSignedBytes == 0 {
		item = dtype.Uint8
	}
	set, err := frames.New(in.File, item.WithOrder(big), int64(h.NY), int64(h.NX))
	if err != nil {
		return nil, err
	}
	set.Add(set.Fit(in.File, headerSize+int64(h.Extended), 0, 0))
	a, err := set.Array(env.Runtime, frames.Scan{Shape: []int64{int64(h.NZ)}}, h.attrs())
	if err != nil {
		return nil, err
	}
	frames.SetPixelSize(a, h.step(1)*1e-10, h.step(0)*1e-10)
	return a, nil
}

// step is a voxel's size along an axis, in ångströms.
func (h *header) step(axis int) float64 {
	return float64(h.Cell[axis]) / float64(max(h.Sampling[axis], 1))
}

func (h *header) attrs() value.Object {
	var steps, origin, axes, labels value.List
	for axis := range 3 {
		steps = append(steps, value.Float(h.step(axis)))
		origin = append(origin, value.Float(h.Origin[axis]))
		axes = append(axes, value.Int(h.Axes[axis]))
	}
	for _, label := range h.Labels[:min(max(h.LabelCount, 0), 10)] {
		labels = append(labels, frames.Label(label[:]))
	}
	return value.Object{}.
		With("mode", value.Int(h.Mode)).
		With("voxel_size_xyz_angstrom", steps).
		With("origin_xyz", origin).
		With("axis_map", axes).
		With("space_group", value.Int(h.SpaceGroup)).
		With("extended_header", frames.Label(h.ExtendedType[:])).
		With("labels", labels)
}
