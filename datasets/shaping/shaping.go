// Package shaping applies the flags that shape an array: which axes are a
// frame, where the frames lie in the scan, which of them to keep, and how to
// correct them. Start at Apply. Its results are safe for concurrent use.
//
// Arranging frames only picks ranges of the stored array, so what was lent from
// a mapping still is. Corrections are computed straight into each reply, which
// costs less than a trip through the cache would.
package shaping

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Options are the flags, in the order in which they apply. The zero value changes nothing.
type Options struct {
	// Sig is how many of the last axes are a frame.
	Sig *int
	// SyncOffset is the stored frame that the first position shows.
	SyncOffset int64
	// NavShape arranges the frames.
	NavShape []int64
	// These are locations of arrays.
	ROI, Dark, Gain, ExcludedPixels string
	// ExcludedValue, if set, replaces excluded pixels in place of the mean of their neighbours.
	ExcludedValue *float64
	// Corrections is "auto" to take Dark, Gain and ExcludedPixels, where they are empty, from
	// the format's companion files. It may also be "" or "none".
	Corrections string
}

// FirstFlag names the first flag that is set, or is "" if none is.
func (o Options) FirstFlag() string {
	switch {
	case o.Sig != nil:
		return "--sig-dims"
	case o.SyncOffset != 0:
		return "--sync-offset"
	case o.NavShape != nil:
		return "--nav-shape"
	case o.ROI != "":
		return "--roi"
	case o.Dark != "":
		return "--dark"
	case o.Gain != "":
		return "--gain"
	case o.ExcludedPixels != "":
		return "--excluded-pixels"
	case o.ExcludedValue != nil:
		return "--excluded-value"
	case o.Corrections != "" && o.Corrections != "none":
		return "--corrections"
	}
	return ""
}

// An Opener opens the array at a location that a flag names.
type Opener = func(ctx context.Context, location string) (*formats.Array, error)

// A scan is an array on its way through the flags.
type scan struct {
	// frames holds count frames end to end, of which start is at the first position.
	frames       source.Source
	count, start int64
	item         dtype.Type
	nav, frame   []int64

	name     string
	open     Opener
	warnings []error
	// origin covers the masks and reference frames.
	origin source.Origin
}

// Apply returns stored as the options shape it, and leaves stored as it is.
func Apply(ctx context.Context, stored *formats.Array, o Options, open Opener) (*formats.Array, error) {
	shaped := *stored
	shaped.StoredChunks, shaped.Extent = nil, nil // They are of the stored array's grid and shape.
	if o.Sig != nil && *o.Sig != stored.Data.Sig() {
		data, err := stored.Data.WithSig(*o.Sig)
		if err != nil {
			return nil, fmt.Errorf("--sig-dims %d: %w", *o.Sig, err)
		}
		shaped.Data, shaped.Recording = data, nil
	}
	if o.Sig = nil; o.FirstFlag() == "" {
		return &shaped, nil
	}

	s := newScan(&shaped, open)
	// Correcting comes first so that positions with no frame stay zero.
	if err := s.correct(ctx, &shaped, o); err != nil {
		return nil, err
	}
	if err := s.arrange(o.SyncOffset, o.NavShape); err != nil {
		return nil, err
	}
	if err := s.keep(ctx, o.ROI); err != nil {
		return nil, err
	}
	data, err := tiles.Plain(s.frames, s.item, slices.Concat(s.nav, s.frame))
	if err == nil {
		data, err = data.WithSig(len(s.frame))
	}
	if err != nil {
		return nil, err
	}
	// The scan's axes hold as long as its positions are the ones that the file gave.
	axes, split := stored.Data.Axes(), len(stored.Data.Shape())-len(s.frame)
	if o.ROI != "" || !slices.Equal(s.nav, stored.Data.Shape()[:split]) {
		axes = append(make([]tiles.Axis, len(s.nav)), axes[split:]...)
	}
	shaped.Data, shaped.Recording, shaped.Corrections = data.Like(stored.Data, axes).StoredAs(stored.Data.Stored()), nil, nil
	shaped.Warnings = slices.Concat(stored.Warnings, s.warnings)
	shaped.Origin = formats.OriginOf(stored).With(s.origin)
	return &shaped, nil
}

func newScan(a *formats.Array, open Opener) *scan {
	shape, all := a.Data.Shape(), formats.Recording{Frames: a.Data}
	if a.Recording != nil {
		all = *a.Recording
	}
	split := len(shape) - a.Data.Sig()
	frames := all.Frames.Bytes()
	return &scan{
		frames: frames, count: all.Frames.Frames(), start: all.Start,
		item: a.Data.Type(), nav: shape[:split], frame: shape[split:],
		name: frames.Name(), open: open,
	}
}

// load opens the array that a flag names, or gives nil for no location.
func (s *scan) load(ctx context.Context, flag, location string) (*tiles.Array, error) {
	if location == "" {
		return nil, nil
	}
	a, err := s.open(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	s.warnings, s.origin = append(s.warnings, a.Warnings...), s.origin.With(formats.OriginOf(a))
	return a.Data, nil
}

// wrongShape reports an array that does not fit the part of the scan it is for.
func wrongShape(flag string, a *tiles.Array, part string, want []int64) error {
	advice := "check the file, or set the frame's axes with --sig-dims"
	if strings.HasSuffix(part, "scan") {
		advice += " and the scan's with --nav-shape"
	}
	return fault.Usagef("%s: %s has shape %s, but %s has shape %s; %s",
		flag, a.Bytes().Name(), pyliteral.Tuple(a.Shape()), part, pyliteral.Tuple(want), advice)
}
