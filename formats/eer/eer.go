// Package eer reads the Electron Event Representation of Falcon cameras as frames of
// counts, at the sensor's size. No Go module reads EER.
package eer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/formats/internal/ifd"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is EER: a BigTIFF with a page for each frame, in strips of a compression of its own.
// The first page may be the sum of them all, uncompressed, and has the acquisition's facts as XML.
var Format = &formats.Format{Name: "eer", Extensions: []string{".eer"}, Sniff: sniff, Open: open}

const (
	magic = "II+\x00\x08\x00"

	tagWidth, tagHeight, tagCompression             = 256, 257, 259
	tagStripOffsets, tagRowsPerStrip, tagStripSizes = 273, 278, 279
	tagMetadata                                     = 65001
	tagRunBits, tagAcrossBits, tagDownBits          = 65007, 65008, 65009

	// The compressions have runs of 8 bits, of 7, or of as many as the tags say.
	eightBits, sevenBits, bitsInTags = 65000, 65001, 65002
	maxCodeBits                      = 16

	// blockSize is the pixels that are decoded at once. The sums of so many fit a core's second-level
	// cache, which a whole frame's do not (the workload science.eer_fractions).
	blockSize = 128 << 10
)

func isEvents(compression int) bool { return compression >= eightBits && compression <= bitsInTags }

// sniff leaves a file that begins with a summed image to TIFF, which shows that image.
func sniff(ctx context.Context, in formats.Input, head []byte) formats.Match {
	if !bytes.HasPrefix(head, []byte(magic)) {
		return formats.No
	}
	f, at, err := ifd.ReadHeader(ctx, in.File)
	if err != nil {
		return formats.No
	}
	if d, err := f.Directory(ctx, at); err != nil || !isEvents(d.Scalar(ctx, tagCompression, 0)) {
		return formats.No
	}
	return formats.Sure
}

// A frame is where its strips lie.
type frame struct {
	coding
	offsets, sizes []int64
	// points holds where the blocks of each strip start, once it has been read.
	points []lazy.Value[[]point]
}

type movie struct {
	src source.Source
	// All frames have this size, and strips of this many rows.
	raster.Picture
	rows     int
	frames   []frame
	metadata string
	// lost is why the frames after these cannot be found.
	lost     error
	warnings []error
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	m, err := readMovie(ctx, in.File)
	if err != nil {
		return nil, err
	}
	attrs, err := parseMetadata(ctx, source.Bytes(in.Name(), []byte(m.metadata)))
	if err != nil {
		m.warnings = append(m.warnings, fmt.Errorf("its metadata is left out: %s", err.Error()))
	}
	count := int64(len(m.frames))
	if m.lost != nil { // The frame that is lost is listed, so that the file never reads as a sound, shorter one.
		count++
	}
	height, width := int64(m.Height), int64(m.Width)
	grid := raster.NewGrid(m.src, "electron events", m.Type, []int64{count, height, width}, []int64{1, int64(m.rows), width})
	grid.Block = []int64{1, int64(m.blockRows()), width}
	grid.Open = func(_ context.Context, at []int64) (tiles.Tile, error) { return m.strip(int(at[0]), int(at[1])) }
	data, err := tiles.Tiled(env.Runtime, grid)
	if err == nil {
		data, err = data.WithSig(2)
	}
	if err != nil {
		return nil, err
	}
	data = data.WithAttrs(attrs).WithAxes(axesOf(attrs)...).WithPixelSizeAttr()
	return &formats.Array{Header: formats.Header{Warnings: m.warnings}, Data: data}, nil
}

func readMovie(ctx context.Context, src source.Source) (*movie, error) {
	f, first, err := ifd.ReadHeader(ctx, src)
	if err != nil {
		return nil, err
	}
	m := &movie{src: src}
	err = f.Walk(ctx, first, func(d *ifd.Directory) error {
		if d.At == first {
			m.metadata = d.Text(ctx, tagMetadata)
			if !isEvents(d.Scalar(ctx, tagCompression, 0)) {
				return d.Err
			}
		}
		return m.addFrame(ctx, d)
	})
	switch {
	case err == nil && len(m.frames) == 0:
		return nil, source.Unsupportedf(src, "it is a TIFF file with no frame of electron events")
	case err == nil:
	case len(m.frames) == 0 || !errors.Is(err, fault.ErrDamaged):
		return nil, err
	default:
		m.lost = fault.Damagedf("%w; only the first %d frames can be read", err, len(m.frames))
		m.warnings = append(m.warnings, m.lost)
	}
	return m, nil
}

func (m *movie) addFrame(ctx context.Context, d *ifd.Directory) error {
	picture := raster.Picture{Width: d.Scalar(ctx, tagWidth, 0), Height: d.Scalar(ctx, tagHeight, 0), Channels: 1, Type: dtype.Uint8}
	rows, compression := min(d.Scalar(ctx, tagRowsPerStrip, picture.Height), picture.Height), d.Scalar(ctx, tagCompression, 0)
	runBits, placeBits := 7, 4
	switch compression {
	case eightBits:
		runBits = 8
	case bitsInTags:
		runBits, placeBits = d.Scalar(ctx, tagRunBits, 7), d.Scalar(ctx, tagAcrossBits, 2)+d.Scalar(ctx, tagDownBits, 2)
	}
	if err := cmp.Or(d.Err, picture.Check(m.src)); err != nil {
		return err
	}
	if len(m.frames) == 0 {
		m.Picture, m.rows = picture, rows
	}
	if !isEvents(compression) || picture.Width != m.Width || picture.Height != m.Height || rows != m.rows || rows == 0 {
		return source.Damagedf(m.src, d.At, "a page of %d x %d, in strips of %d rows and compression %d, is no frame of this movie",
			picture.Height, picture.Width, rows, compression)
	}
	if runBits == 0 || runBits+placeBits > maxCodeBits {
		return source.Unsupportedf(m.src, "events of %d and %d bits are past the limit of %d in all", runBits, placeBits, maxCodeBits)
	}
	strips := shapes.Pieces(int64(m.Height), int64(rows))
	f := frame{coding: coding{uint(runBits), uint(placeBits)}, offsets: d.Numbers(ctx, tagStripOffsets, strips), sizes: d.Numbers(ctx, tagStripSizes, strips)}
	if d.Err != nil {
		return d.Err
	}
	if int64(min(len(f.offsets), len(f.sizes))) < strips {
		return source.Damagedf(m.src, d.At, "a frame needs %d strips, and lists %d", strips, min(len(f.offsets), len(f.sizes)))
	}
	for i := 0; i < len(f.offsets) && m.warnings == nil; i++ {
		if cut := source.CheckRange(m.src, f.offsets[i], f.sizes[i]); cut != nil {
			m.warnings = []error{cut}
		}
	}
	f.points = make([]lazy.Value[[]point], strips)
	m.frames = append(m.frames, f)
	return nil
}

func (m *movie) strip(number, strip int) (tiles.Tile, error) {
	if number == len(m.frames) {
		return tiles.Tile{}, m.lost
	}
	f := &m.frames[number]
	offset, size, pixels := f.offsets[strip], f.sizes[strip], min(m.rows, m.Height-strip*m.rows)*m.Width
	if err := source.CheckRange(m.src, offset, size); err != nil {
		return tiles.Tile{}, err
	}
	if int64(pixels>>f.runBits) > 8*size/int64(f.runBits) {
		return tiles.Tile{}, source.Damagedf(m.src, offset, "a strip of frame %d has %d bytes, too few for its pixels", number, size)
	}
	blockPixels := m.blockRows() * m.Width
	survey := func(ctx context.Context) (points []point, err error) {
		err = source.View(ctx, m.src, offset, size, func(stored []byte) error {
			if points, err = f.survey(stored, pixels, blockPixels); err != nil {
				return source.Damagedf(m.src, offset, "a strip of frame %d: %w", number, err)
			}
			return nil
		})
		return points, err
	}
	return tiles.Tile{Decode: func(ctx context.Context, block int, dst []byte) error {
		points, err := f.points[strip].Get(ctx, survey)
		if err != nil {
			return err
		}
		n := max(min(pixels-block*blockPixels, blockPixels), 0)
		if clear(dst[n:]); n == 0 {
			return nil
		}
		from, to := int64(points[block].bit/8), min(int64(points[block+1].bit/8)+1, size)
		return source.View(ctx, m.src, offset+min(from, to), max(to-from, 0), func(stored []byte) error {
			f.decode(dst[:n], stored, point{points[block].bit % 8, points[block].pixel})
			return nil
		})
	}}, nil
}

// blockRows is how many rows of a strip are decoded at once.
func (m *movie) blockRows() int { return min(max(blockSize/m.Width, 1), m.rows) }

// parseMetadata reads <metadata><item name="N" unit="U">text</item>...</metadata> as the keys N and N.unit.
func parseMetadata(ctx context.Context, text source.Source) (attrs value.Object, err error) {
	if text.Size() == 0 {
		return nil, nil
	}
	root, err := frames.ReadXML(ctx, text)
	if err != nil {
		return nil, err
	}
	for _, item := range root.Children {
		if name := item.Attr("name"); name != "" && strings.TrimSpace(item.Text) != "" {
			if attrs = attrs.With(name, frames.Fact(item.Text)); item.Attr("unit") != "" {
				attrs = attrs.With(name+".unit", value.Text(item.Attr("unit")))
			}
		}
	}
	return attrs, nil
}

func axesOf(attrs value.Object) []tiles.Axis {
	number := func(key string) float64 {
		if n, ok := attrs.Get(key).(value.Int); ok {
			return float64(n)
		}
		x, _ := attrs.Get(key).(value.Float)
		return float64(x)
	}
	axis := func(name, key string, unit value.Text) tiles.Axis {
		own, _ := attrs.Get(key + ".unit").(value.Text)
		return tiles.Axis{Name: name, Unit: string(cmp.Or(own, unit)), Scale: number(key)}
	}
	time := axis("t", "exposureTime", "s")
	time.Scale /= number("numberOfFrames")
	return []tiles.Axis{time, axis("y", "sensorPixelSize.height", "m"), axis("x", "sensorPixelSize.width", "m")}
}
