// Package raster holds what the picture formats share: the limits on a
// picture's size, its description as an array, and loops over rows of samples.
package raster

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	// maxDecoded bounds the bytes of a picture, strip or tile that is decoded in one piece.
	maxDecoded = 1 << 30
	// maxCanvas bounds a frame of an animation, which a few bytes can ask to have copied.
	maxCanvas = 128 << 20
	// scratchFactor is about how many times its pixels a decoder needs: a JPEG's
	// coefficients and planes, or an animation's canvases.
	scratchFactor = 3
)

// A Picture is the layout of decoded pixels: rows from the top, channels last.
type Picture struct {
	Width, Height, Channels int
	Type                    dtype.Type
}

// Shape is H x W for one channel, and else H x W x C.
func (p Picture) Shape() []int64 {
	if p.Channels == 1 {
		return []int64{int64(p.Height), int64(p.Width)}
	}
	return []int64{int64(p.Height), int64(p.Width), int64(p.Channels)}
}

// RowSize is in bytes.
func (p Picture) RowSize() int { return p.Width * p.Channels * p.Type.Size }

// Size is in bytes. It cannot overflow once Check has passed.
func (p Picture) Size() int { return p.Height * p.RowSize() }

// Check refuses a picture that is empty, or too large to decode in one piece.
func (p Picture) Check(src source.Source) error {
	if p.Width <= 0 || p.Height <= 0 || p.Channels <= 0 {
		return fault.Damagedf("%s: the header gives the size %d, which holds no pixels", src.Name(), p.Shape())
	}
	if p.Width > maxDecoded/p.Height/p.Channels/p.Type.Size {
		return source.Unsupportedf(src, "pixels of shape %d are past the limit of %d bytes decoded in one piece; store them in tiles", p.Shape(), maxDecoded)
	}
	return nil
}

// Fits fails unless p could be the first rows of want.
func (p Picture) Fits(want Picture) error {
	if p.Width != want.Width || p.Height > want.Height || p.Channels != want.Channels || p.Type.Size != want.Type.Size {
		return fmt.Errorf("it holds %s of shape %d in place of %s of shape %d", p.Type, p.Shape(), want.Type, want.Shape())
	}
	return nil
}

// Decoded describes a file that holds one picture, which decode makes from the
// whole file when it is first read.
func (p Picture) Decoded(env *formats.Env, src source.Source, coding string, decode func(dst, file []byte) error) (*formats.Array, error) {
	if err := p.Check(src); err != nil {
		return nil, err
	}
	return p.Frames(env, src, coding, 1, func(ctx context.Context, dst []byte, _ int) error {
		return source.View(ctx, src, 0, src.Size(), func(file []byte) error { return Blame(src, coding+" pixels", decode(dst, file)) })
	})
}

// Animated is Frames for pictures that are drawn over each other.
func (p Picture) Animated(env *formats.Env, src source.Source, coding string, count int, render func(ctx context.Context, dst []byte, i int) error) (*formats.Array, error) {
	if count > 1 && p.Size() > maxCanvas {
		return nil, source.Unsupportedf(src, "frames of shape %d are past the limit of %d bytes; convert it to a video", p.Shape(), maxCanvas)
	}
	return p.Frames(env, src, coding, count, render)
}

// Frames describes pictures that render makes one by one. Several gain a first axis.
func (p Picture) Frames(env *formats.Env, src source.Source, coding string, count int, render func(ctx context.Context, dst []byte, i int) error) (*formats.Array, error) {
	shape, tile := p.Shape(), p.Shape()
	if count > 1 {
		shape, tile = append([]int64{int64(count)}, shape...), append([]int64{1}, tile...)
	}
	grid := NewGrid(src, coding, p.Type, shape, tile)
	grid.Open = func(_ context.Context, at []int64) (tiles.Tile, error) {
		i := int(at[0])
		return tiles.Tile{Scratch: scratchFactor * int64(p.Size()), Decode: func(ctx context.Context, _ int, dst []byte) error { return render(ctx, dst, i) }}, nil
	}
	data, err := tiles.Tiled(env.Runtime, grid)
	if err != nil {
		return nil, err
	}
	return p.Array(data)
}

// Array describes data, which is one such picture or many, with a picture as its frame.
func (p Picture) Array(data *tiles.Array) (*formats.Array, error) {
	data, err := data.WithSig(len(p.Shape()))
	if err != nil {
		return nil, err
	}
	axes := []tiles.Axis{{Name: "y"}, {Name: "x"}, {Name: "c"}}
	return &formats.Array{Data: data.WithAxes(axes[:len(p.Shape())]...)}, nil
}

// NewGrid starts the grid of an array that is decoded from src. It lacks Open.
func NewGrid(src source.Source, coding string, t dtype.Type, shape, tile []int64) tiles.Grid {
	return tiles.Grid{Name: src.Name(), Traits: source.DecodedFrom(src, coding), Type: t, Shape: shape, Tile: tile}
}

// Blame names the source and the part of it in a decoder's error, which is
// damage unless it has a kind. It returns nil for nil.
func Blame(src source.Source, part string, err error) error {
	switch {
	case err == nil:
		return nil
	case fault.IsTransient(err), errors.Is(err, fault.ErrUnsupported), errors.Is(err, fault.ErrDamaged):
		return fmt.Errorf("%s: %s: %w", src.Name(), part, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Damagedf("%s: %s: cut short; fetch or copy it again", src.Name(), part)
	}
	return fault.Damagedf("%s: %s: %w", src.Name(), part, err)
}

// TooShort reports a file that could not hold its picture at any rate of compression.
func TooShort(src source.Source, p Picture) error {
	return source.Damagedf(src, src.Size(), "it ends too soon to hold pixels of shape %d; fetch or copy it again", p.Shape())
}

// Palette returns the attributes of a picture whose samples index packed RGB colours.
func Palette(rgb []byte) value.Object {
	colours := value.List{}
	for ; len(rgb) >= 3; rgb = rgb[3:] {
		colours = append(colours, value.List{value.Int(rgb[0]), value.Int(rgb[1]), value.Int(rgb[2])})
	}
	return value.Object{}.With("palette", colours)
}
