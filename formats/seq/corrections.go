package seq

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/formats/mrc"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// corrections opens whichever of X.seq's companions exist.
func corrections(ctx context.Context, env *formats.Env, in formats.Input, frame []int64) (c formats.Corrections, err error) {
	folder, err := frames.FolderOf(ctx, in.Place)
	if err != nil {
		return c, err
	}
	if c.Dark, err = optionalMRC(ctx, env, folder, in, ".dark.mrc"); err != nil {
		return c, err
	}
	if c.Gain, err = optionalMRC(ctx, env, folder, in, ".gain.mrc"); err != nil {
		return c, err
	}
	config, err := companion(ctx, folder, in.Base, ".Config.Metadata.xml")
	if config == nil {
		return c, err
	}
	metadata, err := companion(ctx, folder, in.Base, ".metadata")
	if metadata == nil {
		c.Unused = fmt.Errorf("%s: its defects are not corrected, since no .metadata file beside it says where the frame lies on the sensor; copy that too, or use --excluded-pixels", config.Name())
		return c, err
	}
	c.Excluded, err = excludedPixels(ctx, config, metadata, frame)
	return c, err
}

// companion returns the sequence's file that ends in ext, or nil. The camera's
// software may call a sequence X.seq.seq, and still names its companions after X.seq.
func companion(ctx context.Context, folder *frames.Folder, sequence, ext string) (source.Source, error) {
	file, err := folder.Optional(ctx, sequence, ext)
	stem, _ := frames.Split(sequence)
	if _, inner := frames.Split(stem); file == nil && err == nil && inner == ".seq" {
		return folder.Optional(ctx, stem, ext)
	}
	return file, err
}

func optionalMRC(ctx context.Context, env *formats.Env, folder *frames.Folder, in formats.Input, ext string) (*tiles.Array, error) {
	file, err := companion(ctx, folder, in.Base, ext)
	if file == nil {
		return nil, err
	}
	dataset, err := mrc.Format.Open(ctx, env, formats.Input{Place: source.Place{File: file, Dir: in.Dir, Base: in.Base + ext}})
	if err != nil {
		return nil, err
	}
	a := dataset.(*formats.Array)
	for _, warning := range a.Warnings {
		if errors.Is(warning, fault.ErrDamaged) {
			return nil, warning
		}
	}
	return a.Data, nil
}

// A window is the part of the sensor that was read out, in unbinned pixels. It
// lies at offset 290 of X.seq.metadata.
type window struct{ Width, Height, X, Y, Binning int32 }

// excludedPixels marks the sensor's defects that fall inside the frame.
func excludedPixels(ctx context.Context, config, metadata source.Source, frame []int64) (*tiles.Array, error) {
	var w window
	if err := frames.ReadStruct(ctx, metadata, 290, binary.LittleEndian, &w); err != nil {
		return nil, err
	}
	if w.Binning > 1 {
		w = window{w.Width / 2, w.Height / 2, w.X / 2, w.Y / 2, w.Binning}
	}
	height, width := frame[0], frame[1]
	if int64(w.Height) != height || int64(w.Width) != width || w.X < 0 || w.Y < 0 {
		return nil, source.Damagedf(metadata, 290, "it describes frames of %d x %d at %d, %d, but the sequence has %d x %d", w.Height, w.Width, w.Y, w.X, height, width)
	}
	root, err := frames.ReadXML(ctx, config)
	if err != nil {
		return nil, err
	}
	sensor := widestMap(root, w.Binning > 1)
	if sensor == nil {
		return nil, nil
	}
	mask := make([]byte, height*width)
	for _, defect := range sensor.Children {
		if defect.XMLName.Local != "Defect" {
			continue
		}
		top, bottom, errRows := span(config, &defect, "Row", int64(w.Y), height)
		left, right, errColumns := span(config, &defect, "Column", int64(w.X), width)
		if err := cmp.Or(errRows, errColumns); err != nil {
			return nil, err
		}
		for y := top; y < bottom; y++ {
			for x := left; x < right; x++ {
				mask[y*width+x] = 1
			}
		}
	}
	origin := source.TraitsOf(config).With(source.TraitsOf(metadata).Origin)
	return tiles.Plain(source.MadeFrom(source.Bytes(config.Name(), mask), origin), dtype.Boolean, frame)
}

// widestMap returns the widest BadPixelMap below e that is binned or not, as asked.
func widestMap(e *frames.Element, binned bool) (widest *frames.Element) {
	number := func(e *frames.Element, attr string) int {
		n, _ := strconv.Atoi(e.Attr(attr)) // Absent is 0.
		return n
	}
	if e.XMLName.Local == "BadPixelMap" && number(e, "Binning") > 1 == binned {
		return e
	}
	for i := range e.Children {
		if m := widestMap(&e.Children[i], binned); m != nil && (widest == nil || number(m, "Columns") > number(widest, "Columns")) {
			widest = m
		}
	}
	return widest
}

// span returns the rows or columns of the frame that a defect covers: Row="a",
// Rows="a-b", or all of them where the defect names only the other axis.
func span(config source.Source, defect *frames.Element, axis string, offset, length int64) (from, to int64, err error) {
	text := cmp.Or(defect.Attr(axis), defect.Attr(axis+"s"))
	if text == "" {
		if cmp.Or(defect.Attr("Row"), defect.Attr("Rows"), defect.Attr("Column"), defect.Attr("Columns")) == "" {
			return 0, 0, fault.Damagedf("%s: a Defect names no Row, Rows, Column or Columns", config.Name())
		}
		return 0, length, nil
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, errFirst := frames.Count(config, "a Defect's "+axis, first)
	to, errLast := frames.Count(config, "a Defect's "+axis, last)
	return max(from-offset, 0), min(to+1-offset, length), cmp.Or(errFirst, errLast)
}
