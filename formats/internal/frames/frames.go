// Package frames is what detector formats share: frames at a stride across
// some files, perhaps packed, arranged as a scan. A format reads its header,
// fills a Set and calls Array. Folder finds the files of a set.
//
// A Set is filled by one goroutine. The arrays it gives are safe for concurrent use.
package frames

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A Series is equal frames, one after another.
type Series struct {
	Name string
	// Type and Shape describe one frame.
	Type  dtype.Type
	Shape []int64
	Count int64
	// Decode gives a frame, and Traits says why it is needed. A Set whose
	// frames need none has them end to end in stored.
	Decode func(ctx context.Context, frame int64, dst []byte) error
	Traits source.Traits
	stored source.Source

	Warnings []error
}

// A Scan is how a header arranges the frames. The zero value is all of them along one axis.
type Scan struct {
	Shape []int64
	// Axes, if set, says what each axis of the scan measures.
	Axes []tiles.Axis
	// Start is the frame at the first position.
	Start int64
	// Within says that the detector always records past the scan's ends, so
	// that surplus frames merit no warning.
	Within bool
	// Stopped says that the file itself records an early stop, so that missing frames are no damage.
	Stopped bool
}

// Array shows the frames as the scan, or along one axis if they are too few.
func (s *Series) Array(rt *resources.Runtime, scan Scan, attrs value.Object) (*formats.Array, error) {
	left := s.Count - scan.Start
	if left < 1 {
		return nil, fault.Damagedf("%s: it does not hold one whole frame of %s %s; fetch or copy it again", s.Name, pyliteral.Tuple(s.Shape), s.Type)
	}
	a := &formats.Array{}
	a.Warnings = s.Warnings
	nav := []int64{left}
	if len(scan.Shape) > 0 {
		attrs = attrs.With("scan_shape", value.Ints(scan.Shape))
		switch positions, ok := product(scan.Shape, 1); {
		case !ok || positions > left:
			warn, state := fault.Damagedf, "are whole"
			if scan.Stopped {
				warn, state = fmt.Errorf, "were recorded"
			}
			a.Warnings = append(a.Warnings, warn("%s: its header declares %s frames but only %d %s, which are shown along one axis; arrange them with --nav-shape",
				s.Name, pyliteral.Tuple(scan.Shape), left, state))
		case positions < left && !scan.Within:
			a.Warnings = append(a.Warnings, fmt.Errorf("%s: it holds %d frames, more than the %s that its header declares; reach the rest with --nav-shape or --sync-offset",
				s.Name, left, pyliteral.Tuple(scan.Shape)))
			fallthrough
		default:
			nav = scan.Shape
		}
	}
	var err error
	if a.Data, err = s.view(rt, scan.Start, nav); err != nil {
		return nil, err
	}
	axes := make([]tiles.Axis, len(nav)+len(s.Shape))
	if len(scan.Axes) == len(nav) { // A scan of several axes that is shown along one is not evenly spaced.
		copy(axes, scan.Axes)
	}
	if len(s.Shape) == 2 {
		axes[len(nav)].Name, axes[len(nav)+1].Name = "y", "x"
	}
	if a.Data = a.Data.WithAttrs(attrs).WithAxes(axes...); a.Data.Frames() == s.Count {
		return a, nil
	}
	a.Data = a.Data.WithAttr("recorded_frames", value.Int(s.Count)).WithAttr("scan_start", value.Int(scan.Start))
	a.Recording = &formats.Recording{Start: scan.Start}
	a.Recording.Frames, err = s.view(rt, 0, []int64{s.Count})
	return a, err
}

// view arranges the frames from start on as nav.
func (s *Series) view(rt *resources.Runtime, start int64, nav []int64) (a *tiles.Array, err error) {
	shape := slices.Concat(nav, s.Shape)
	if s.stored != nil {
		skip := start * (s.stored.Size() / s.Count)
		size, _ := product(shape, int64(s.Type.Size))
		a, err = tiles.Plain(source.Section(s.stored, skip, size), s.Type, shape)
	} else {
		a, err = tiles.Tiled(rt, tiles.Grid{
			Name: s.Name, Traits: s.Traits, Type: s.Type, Shape: shape,
			Tile: slices.Concat(slices.Repeat([]int64{1}, len(nav)), s.Shape),
			Open: func(_ context.Context, at []int64) (tiles.Tile, error) {
				var position int64
				for axis, length := range nav {
					position = position*length + at[axis]
				}
				return tiles.Tile{Decode: func(ctx context.Context, _ int, dst []byte) error { return s.Decode(ctx, start+position, dst) }}, nil
			},
		})
	}
	if err != nil {
		return nil, err
	}
	return a.WithSig(len(s.Shape))
}

// SetPixelSize gives a its steps along y and x in metres, if both are plausible lengths.
func SetPixelSize(a *formats.Array, y, x float64) {
	if y > 0 && y < 1 && x > 0 && x < 1 {
		a.Data = a.Data.WithAxes(tiles.Axis{Name: "y", Unit: "m", Scale: y}, tiles.Axis{Name: "x", Unit: "m", Scale: x}).WithPixelSizeAttr()
	}
}

// maxBytes leaves room to add sizes and offsets without overflow.
const maxBytes = math.MaxInt64 / 8

// product multiplies n by the lengths. It fails unless all are positive and the
// result is at most maxBytes.
func product(lengths []int64, n int64) (int64, bool) {
	n, ok := shapes.ProductUpTo(maxBytes, append([]int64{n}, lengths...)...)
	return n, ok && n > 0
}

// ReadStruct fills header, a pointer to a struct of fixed size, from off.
func ReadStruct[T any](ctx context.Context, file source.Source, off int64, order binary.ByteOrder, header *T) error {
	b, err := source.Read(ctx, file, off, int64(binary.Size(header)))
	if err == nil {
		_, err = binary.Decode(b, order, header)
	}
	return err
}
