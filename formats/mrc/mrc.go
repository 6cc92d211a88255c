// Package mrc reads MRC and CCP4 files: images, movies and volumes.
package mrc

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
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
	// fourBits is IMOD's mode for counting detectors, and the highest that has been defined.
	fourBits = 101
	// maxSpaceGroup is that of one volume. A higher number marks a stack of them.
	maxSpaceGroup = 230
	// IMOD's bytes are unsigned and its origin has the opposite sign, unless it sets these flags.
	imodStamp, imodSignedBytes, imodStandardOrigin = 1146047817, 1, 4
)

var modes = map[int32]dtype.Type{
	0: dtype.Int8, 1: dtype.Int16, 2: dtype.Float32, 4: dtype.Complex64, 6: dtype.Uint16, 12: dtype.Float16, fourBits: dtype.Uint8,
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
	return h.NX > 0 && h.NY > 0 && h.NZ > 0 && h.Mode >= 0 && h.Mode <= fourBits && h.Extended >= 0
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
		float64(in.File.Size()-headerSize-int64(h.Extended)) == float64(h.NZ)*float64(h.NY)*float64(h.rowSize(item)):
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
		return nil, source.Unsupportedf(in.File, "it has MRC mode %d; arrayfs reads 0, 1, 2, 4, 6, 12 and 101", h.Mode)
	}
	if h.Mode == 0 && h.IMODStamp == imodStamp && h.IMODFlags&imodSignedBytes == 0 {
		item = dtype.Uint8
	}
	set, err := frames.New(in.File, item.WithOrder(big), int64(h.NY), int64(h.NX))
	if err != nil {
		return nil, err
	}
	if h.Mode == fourBits {
		set.Packed("4-bit pixels", int64(h.NY)*h.rowSize(item), h.unpack)
	}
	set.Add(set.Fit(in.File, headerSize+int64(h.Extended), 0, 0))
	if whole := set.Count(); h.Mode == fourBits && whole > 0 { // A movie that is cut keeps its length.
		set.AddLost(int64(h.NZ)-whole, source.Damagedf(in.File, in.File.Size(), "it is cut short, with %d of its %d sections; fetch or copy it again", whole, h.NZ))
	}
	a, err := set.Array(env.Runtime, frames.Scan{Shape: []int64{int64(h.NZ)}}, h.attrs())
	if err != nil {
		return nil, err
	}
	a.Data = a.Data.WithAxes(h.axes(in.Base)...).WithPixelSizeAttr().TieAttrs(0, 3, "voxel_size_xyz_angstrom", "origin_xyz")
	return a, nil
}

func (h *header) rowSize(item dtype.Type) int64 {
	if h.Mode == fourBits {
		return (int64(h.NX) + 1) / 2
	}
	return int64(h.NX) * int64(item.Size)
}

// unpack widens a section of 4-bit pixels. The low half of a byte comes first, and a row is whole bytes.
func (h *header) unpack(dst, stored []byte) error {
	for row := range slices.Chunk(dst, int(h.NX)) {
		for ; len(row) >= 8; row, stored = row[8:], stored[4:] {
			x := uint64(binary.LittleEndian.Uint32(stored))
			x = (x | x<<16) & 0x0000ffff0000ffff
			x = (x | x<<8) & 0x00ff00ff00ff00ff
			binary.LittleEndian.PutUint64(row, (x|x<<4)&0x0f0f0f0f0f0f0f0f)
		}
		for i := range row {
			row[i] = stored[i/2] >> (4 * (i % 2)) & 15
		}
		stored = stored[(len(row)+1)/2:]
	}
	return nil
}

// axes returns those of the sections, rows and columns. The axis map says which of x, y and z each is.
func (h *header) axes(name string) []tiles.Axis {
	order := h.Axes
	if !slices.Equal(slices.Sorted(slices.Values(order[:])), []int32{1, 2, 3}) {
		order = [3]int32{1, 2, 3}
	}
	axes := make([]tiles.Axis, 3)
	for i, mapped := range order {
		k := int(mapped) - 1
		x := tiles.Axis{Name: "xyz"[k : k+1], Unit: "Å", Scale: h.step(k), Offset: float64(h.Origin[k])}
		switch {
		case h.Sampling[k] <= 0 || x.Scale <= 0:
			x = x.Unscaled()
		case h.Origin == [3]float32{}:
			x = x.Stepped(float64(h.Start[i]), 1)
		case h.IMODStamp == imodStamp && h.IMODFlags&imodStandardOrigin == 0:
			x.Offset = -x.Offset
		}
		axes[2-i] = x
	}
	// The images of a stack lie nowhere. Space group 0 does not show one alone, since IMOD gives it to volumes too.
	if h.SpaceGroup == 0 && (h.Sampling[2] <= 1 || strings.HasSuffix(strings.ToLower(name), ".mrcs")) ||
		h.SpaceGroup > maxSpaceGroup && h.NZ > h.Sampling[2] {
		axes[0] = tiles.Axis{}
	}
	return axes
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
