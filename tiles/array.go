// Package tiles serves the bytes of n-dimensional arrays, however they are
// stored, and the views of them: slices, casts and reshapes.
//
// A format describes its array with Plain, Strided or Tiled. Reads of
// Array.Bytes then touch only the tiles they need, share each decode through
// the cache, and decode ahead for readers that go in order. Everything here is
// safe for concurrent use.
//
// This package is built on internal types, and may change in any release.
package tiles

import (
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// An Array is an immutable array. Callers must not change the slices it returns.
//
// Every view is a selection of stored items followed by a conversion of each,
// so that a chain of views costs one pass whatever its order.
type Array struct {
	selection *selection
	convert   kernel.Kernel
	why       string // the conversion, for Traits.Decoded
	widened   bool   // the conversion is only that of a narrow float
	// unwidened is the type before the conversion, if that only lengthens integers.
	unwidened dtype.Type

	shown, stored dtype.Type
	shape, chunks []int64
	sig           int
	declared      bool // sig was chosen, and is not the default
	bytes         source.Source

	axes          []Axis // nil, or one for each length of shape
	attrs         value.Object
	ties          []tie
	pixelSizeAttr bool
	// lostPacking names the work after which Scaled is refused, unless there are scaledBytes.
	lostPacking string
	fillValue   value.Value
	scaledBytes source.Source
}

// newArray returns all of a store, whose items are of type t.
func newArray(s *store, t dtype.Type, chunks []int64) (*Array, error) {
	a := Array{selection: selectAll(s), stored: t, shape: s.shape, chunks: chunks, sig: defaultSig(s.shape)}
	a.show(t)
	a.widened = t.Narrow != ""
	return a.finish()
}

func defaultSig(shape []int64) int {
	if len(shape) < 2 {
		return len(shape)
	}
	return len(shape) - 1
}

// show takes the array's items to be of type t, and converts them to t.Shown.
func (a *Array) show(t dtype.Type) {
	why := "byte order"
	if t.Narrow != "" {
		why = string(t.Narrow) + " items"
	}
	a.then(kernel.Show(t), t.Shown(), why)
}

// then adds a conversion to items of type t.
func (a *Array) then(k kernel.Kernel, t dtype.Type, why string) {
	if a.convert.Run == nil {
		a.why = why
	}
	a.convert, a.shown, a.widened = a.convert.Then(k), t, false
	a.unwidened = dtype.Type{}
}

// finish makes an Array of a copy whose fields have been changed.
func (a Array) finish() (*Array, error) {
	if _, err := sizeOf(a.shape, a.shown.Size); err != nil {
		return nil, fmt.Errorf("%s: %w", a.selection.Name(), err)
	}
	a.bytes, a.scaledBytes = converting(a.selected(), a.convert, a.why), nil
	return &a, nil
}

// selected returns the array's items before their conversion.
func (a *Array) selected() source.Source {
	return a.selection.source(shapes.Product(a.FrameShape()) * a.selection.store.item)
}

// Type returns the type as it is served: little-endian, and float32 for a narrow float.
func (a *Array) Type() dtype.Type { return a.shown }

// Stored returns the type that the source holds, whatever views came after.
func (a *Array) Stored() dtype.Type { return a.stored }

// Shape returns the length of each axis.
func (a *Array) Shape() []int64 { return a.shape }

// Chunks returns the shape of a chunk, or nil for an array that has none. A
// slice or a reshape has none.
func (a *Array) Chunks() []int64 { return a.chunks }

// Sig returns how many of the last axes make up a frame.
func (a *Array) Sig() int { return a.sig }

// DeclaresFrames reports whether a format or a user chose the frame's axes.
// Otherwise frames are a[i].
func (a *Array) DeclaresFrames() bool { return a.declared }

// Frames returns the number of frames.
func (a *Array) Frames() int64 { return shapes.Product(a.shape[:len(a.shape)-a.sig]) }

// FrameShape returns the last Sig lengths.
func (a *Array) FrameShape() []int64 { return slices.Clip(a.shape[len(a.shape)-a.sig:]) }

// Bytes returns all items, in C order and little-endian. It lends, and its
// Traits.Decoded is empty where the bytes are served as stored.
func (a *Array) Bytes() source.Source { return a.bytes }

// Frame returns the part of Bytes that is frame i, with 0 <= i < Frames.
func (a *Array) Frame(i int64) source.Source {
	size := shapes.Product(a.FrameShape()) * int64(a.shown.Size)
	return source.Section(a.bytes, i*size, size)
}
