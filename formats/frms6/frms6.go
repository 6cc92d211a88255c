// Package frms6 reads PNDetector pnCCD acquisitions: X.hdr, the dark frames in
// X_000.frms6, and the signal in the files numbered after it.
package frms6

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/formats/internal/unpack"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is FRMS6.
var Format = &formats.Format{Name: "frms6", Extensions: []string{".frms6"}, Sniff: sniff, Open: open}

// A file is this header, little-endian, and then frames of Height rows of Width
// uint16, with 64 bytes before each. The sensor's two halves lie side by side.
type header struct {
	Size, FrameHeaderSize uint16
	_                     [3]byte
	Version               uint8
	_                     [80]byte
	Width, Height         uint16 // at 88
	_                     [928]byte
	Count                 uint32 // at 1020; 0 in old files
}

const (
	magic           = "\x00\x04\x40\x00"
	headerSize      = 1024
	frameHeaderSize = 64
	maxBinning      = 16
)

func sniff(_ context.Context, in formats.Input, head []byte) formats.Match {
	if len(head) >= 8 && string(head[:4]) == magic && head[7] == 6 {
		return formats.Sure
	}
	if _, ext := frames.Split(in.Base); ext == ".hdr" && strings.Contains(strings.ToLower(frames.Text(head)), "[measurementinfo]") {
		return formats.Likely
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	folder, err := frames.FolderOf(ctx, in.Place)
	if err != nil {
		return nil, err
	}
	stem, ext := frames.Split(in.Base)
	hdr := in.File
	if ext == ".frms6" {
		stem = strings.TrimSuffix(frames.TrimNumber(stem), "_")
		if hdr, err = folder.Companion(ctx, stem, ".hdr"); err != nil {
			return nil, err
		}
	}
	m, err := readMeasurement(ctx, hdr)
	if err != nil {
		return nil, err
	}
	first, err := folder.Companion(ctx, stem+"_001", ".frms6")
	if err != nil {
		return nil, err
	}
	members, err := folder.Numbered(ctx, stem+"_", ".frms6", 3)
	if err != nil {
		return nil, err
	}
	signal, err := newReader(ctx, first, m.binning)
	if err != nil {
		return nil, err
	}
	members = slices.DeleteFunc(members, func(m frames.Member) bool { return m.Number < 1 })
	if err := signal.AddNumbered(ctx, folder, members, 1, signal.add); err != nil {
		return nil, err
	}
	a, err := signal.Array(env.Runtime, frames.Scan{Shape: m.scan}, m.attrs)
	if err != nil {
		return nil, err
	}
	a.Set = first.Name()
	a.Corrections = func(ctx context.Context) (formats.Corrections, error) { return dark(ctx, env, folder, stem, m.binning) }
	return a, nil
}

func dark(ctx context.Context, env *formats.Env, folder *frames.Folder, stem string, binning int) (c formats.Corrections, err error) {
	file, err := folder.Optional(ctx, stem+"_000", ".frms6")
	if file == nil {
		return c, err
	}
	r, err := newReader(ctx, file, binning)
	if err == nil {
		_, err = r.add(ctx, file)
	}
	if err != nil {
		return c, err
	}
	a, err := r.Array(env.Runtime, frames.Scan{}, nil)
	if err != nil {
		return c, err
	}
	return formats.Corrections{Dark: a.Data}, errors.Join(a.Warnings...)
}

// A reader gathers files whose frames have the first one's shape.
type reader struct {
	*frames.Set
	first   header
	binning int
}

func readHeader(ctx context.Context, file source.Source) (h header, err error) {
	if err := frames.ReadStruct(ctx, file, 0, binary.LittleEndian, &h); err != nil {
		return h, err
	}
	if h.Size == headerSize && h.FrameHeaderSize == frameHeaderSize && h.Version != 6 {
		return h, source.Unsupportedf(file, "it is a frame file of version %d; arrayfs reads 6", h.Version)
	}
	if h.Size != headerSize || h.FrameHeaderSize != frameHeaderSize || h.Width%2 != 0 {
		return h, source.Damagedf(file, 0, "this is not the header of an FRMS6 file")
	}
	return h, nil
}

func newReader(ctx context.Context, file source.Source, binning int) (r *reader, err error) {
	r = &reader{binning: binning}
	if r.first, err = readHeader(ctx, file); err != nil {
		return nil, err
	}
	height, width := int64(r.first.Height), int64(r.first.Width)
	if r.Set, err = frames.New(file, dtype.Uint16, 2*height*int64(binning), width/2); err != nil {
		return nil, err
	}
	r.Packed("folded frames", 2*height*width, r.unfold)
	return r, nil
}

// add reports whether the next file's frames follow on from this one's.
func (r *reader) add(ctx context.Context, file source.Source) (whole bool, err error) {
	h, err := readHeader(ctx, file)
	if err != nil {
		return false, err
	}
	if h.Width != r.first.Width || h.Height != r.first.Height {
		return false, source.Damagedf(file, 88, "its frames are stored as %d x %d, and the first file's as %d x %d", h.Height, h.Width, r.first.Height, r.first.Width)
	}
	if h.Count == 0 {
		return r.AddAll(file, headerSize, frameHeaderSize, 0), nil
	}
	run := r.Fit(file, headerSize, frameHeaderSize, 0)
	run.Count = min(run.Count, int64(h.Count))
	r.Add(run)
	if run.Count < int64(h.Count) {
		r.Warn(source.Damagedf(file, file.Size(), "it ends after %d of its %d frames", run.Count, h.Count))
	}
	return run.Count == int64(h.Count), nil
}

// unfold puts the left half on top and the right half, turned by 180 degrees,
// below it. Each row is repeated to undo the binning.
func (r *reader) unfold(dst, stored []byte) error {
	rows, size := int(r.first.Height), int(r.first.Width) // A half's row has Width bytes.
	for y := range rows {
		left, right := stored[2*y*size:][:size], stored[(2*y+1)*size:][:size]
		for repeat := range r.binning {
			copy(dst[(y*r.binning+repeat)*size:], left)
			unpack.Reverse(dst[((2*rows-1-y)*r.binning+repeat)*size:], right, 2)
		}
	}
	return nil
}
