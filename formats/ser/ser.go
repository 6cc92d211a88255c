// Package ser reads FEI TIA series files: images or spectra, alone or as a scan.
package ser

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is SER.
var Format = &formats.Format{Name: "ser", Extensions: []string{".ser"}, Sniff: magics.Sniff(magic), Open: open}

// A file is, little-endian, with offsets of 4 bytes or from version 0x220 of 8:
//
//	header, the table's offset, u32 n
//	n axes, fastest first: axis, then a description and a unit, each a u32 length and text
//	the table: the offset of each element
//	an image:    x and y calibration, u16 type, i32 width, height, rows from the bottom up
//	a spectrum:  calibration, u16 type, i32 length, items
type header struct {
	Magic           [4]byte
	Version         uint16
	Kind, _         uint32
	Declared, Valid uint32
}

type axis struct {
	Length int32
	calibration
}

// A calibration says that item Element lies at Offset.
type calibration struct {
	Offset, Step float64
	Element      int32
}

func (c calibration) in(unit string) tiles.Axis {
	return tiles.Axis{Unit: unit, Scale: c.Step, Offset: c.Offset - float64(c.Element)*c.Step}
}

const (
	magic           = "II\x97\x01"
	wideVersion     = 0x220
	spectra, images = 0x4120, 0x4122
	calibrationSize = 20

	maxAxes  = 16
	maxLabel = 4096
	// tableStep is how many offsets are read at once.
	tableStep = 8192
)

var items = map[uint16]dtype.Type{
	1: dtype.Uint8, 2: dtype.Uint16, 3: dtype.Uint32, 4: dtype.Int8, 5: dtype.Int16, 6: dtype.Int32,
	7: dtype.Float32, 8: dtype.Float64, 9: dtype.Complex64, 10: dtype.Complex128,
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	s, err := readSeries(ctx, in.File)
	if err != nil {
		return nil, err
	}
	first, err := s.offsets(ctx, 0, 1)
	if err != nil {
		return nil, err
	}
	e, err := readElement(ctx, in.File, first[0], s.Kind)
	if err != nil {
		return nil, err
	}
	set, err := frames.New(in.File, e.item, e.shape...)
	if err != nil {
		return nil, err
	}
	set.Packed(e.why(), int64(len(e.header))+set.FrameSize(), e.unpack)
	if err := s.addElements(ctx, set); err != nil {
		return nil, err
	}
	attrs := value.Object{}.With("version", value.Int(s.Version)).With("scan_axes", s.axes).With("frame_steps", e.steps())
	scan := frames.Scan{Shape: s.scan, Axes: s.scanAxes, Stopped: set.Count() == int64(s.Valid) && s.Valid < s.Declared}
	a, err := set.Array(env.Runtime, scan, attrs)
	if err != nil {
		return nil, err
	}
	rank := len(a.Data.Shape())
	a.Data = a.Data.WithAxes(e.axes()...).WithPixelSizeAttr().TieAttrs(0, rank-len(e.shape), "scan_axes").TieAttrs(rank-len(e.shape), rank, "frame_steps")
	return a, nil
}

type series struct {
	header
	file       source.Source
	offsetSize int64
	table      int64
	scan       []int64
	axes       value.List
	scanAxes   []tiles.Axis
}

func readSeries(ctx context.Context, file source.Source) (*series, error) {
	s := &series{file: file, offsetSize: 4}
	if err := frames.ReadStruct(ctx, file, 0, binary.LittleEndian, &s.header); err != nil {
		return nil, err
	}
	if string(s.Magic[:]) != magic || s.Kind != spectra && s.Kind != images {
		return nil, source.Unsupportedf(file, "it is not a TIA series of images or spectra")
	}
	if s.Valid == 0 {
		return nil, source.Damagedf(file, 18, "none of its %d elements was recorded", s.Declared)
	}
	if s.Version >= wideVersion {
		s.offsetSize = 8
	}
	at := int64(binary.Size(s.header))
	b, err := source.Read(ctx, file, at, s.offsetSize+4)
	if err != nil {
		return nil, err
	}
	s.table, at = s.offset(b), at+s.offsetSize+4
	count := binary.LittleEndian.Uint32(b[s.offsetSize:])
	if count > maxAxes {
		return nil, source.Unsupportedf(file, "its scan has %d axes, past the limit of %d", count, maxAxes)
	}
	for range count {
		if at, err = s.readAxis(ctx, at); err != nil {
			return nil, err
		}
	}
	slices.Reverse(s.scan)
	slices.Reverse(s.axes)
	slices.Reverse(s.scanAxes)
	if across := s.scanAxes; s.Kind == spectra && len(across) == 2 && across[0].Unit == "meters" && across[1].Unit == "meters" {
		across[0].Name, across[1].Name = "y", "x"
	}
	return s, nil
}

func (s *series) readAxis(ctx context.Context, at int64) (next int64, err error) {
	var a axis
	if err := frames.ReadStruct(ctx, s.file, at, binary.LittleEndian, &a); err != nil {
		return 0, err
	}
	at += int64(binary.Size(a))
	facts := value.Object{}.With("offset", value.Float(a.Offset)).With("step", value.Float(a.Step))
	for _, key := range []string{"description", "unit"} {
		var length uint32
		if err := frames.ReadStruct(ctx, s.file, at, binary.LittleEndian, &length); err != nil {
			return 0, err
		}
		text, err := source.Read(ctx, s.file, at+4, min(int64(length), maxLabel))
		if err != nil {
			return 0, err
		}
		facts, at = facts.With(key, frames.Label(text)), at+4+int64(length)
	}
	measured := tiles.Axis{}
	if unit, _ := facts.Get("unit").(value.Text); unit != "" { // One with none only counts.
		measured = a.in(string(unit))
	}
	s.scanAxes = append(s.scanAxes, measured)
	s.scan, s.axes = append(s.scan, int64(a.Length)), append(s.axes, facts)
	return at, nil
}

func (s *series) offset(b []byte) int64 {
	if s.offsetSize == 4 {
		return int64(binary.LittleEndian.Uint32(b))
	}
	return int64(binary.LittleEndian.Uint64(b))
}

// offsets reads n entries of the table.
func (s *series) offsets(ctx context.Context, first, n int64) ([]int64, error) {
	b, err := source.Read(ctx, s.file, s.table+first*s.offsetSize, n*s.offsetSize)
	var offsets []int64
	for entry := range slices.Chunk(b, int(s.offsetSize)) {
		offsets = append(offsets, s.offset(entry))
	}
	return offsets, err
}

// addElements adds the elements up to the first that is cut, as runs of even stride.
func (s *series) addElements(ctx context.Context, set *frames.Set) error {
	run := frames.Run{File: s.file}
	defer func() { set.Add(run) }()
	for first := int64(0); first < int64(s.Valid); first += tableStep {
		offsets, err := s.offsets(ctx, first, min(int64(s.Valid)-first, tableStep))
		if err != nil {
			return err
		}
		for _, offset := range offsets {
			if err := source.CheckRange(s.file, offset, set.FrameSize()); err != nil {
				set.Warn(err)
				return nil
			}
			if run.Count == 1 {
				run.Stride = offset - run.Offset
			}
			if offset != run.Offset+run.Count*run.Stride {
				set.Add(run)
				run.Offset, run.Count = offset, 0
			}
			run.Count++
		}
	}
	return nil
}
