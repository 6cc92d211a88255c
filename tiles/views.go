package tiles

import (
	"math"
	"slices"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// Cast returns NumPy's astype, except that a float beyond an integer type's
// range saturates and NaN gives 0. Where that changes what marks an item as missing, the packing is lost.
func (a *Array) Cast(t dtype.Type) (*Array, error) { return a.cast(t, false) }

// Clip is Cast with integers saturating too.
func (a *Array) Clip(t dtype.Type) (*Array, error) { return a.cast(t, true) }

func (a *Array) cast(t dtype.Type, clip bool) (*Array, error) {
	t = t.WithOrder(false)
	view := *a
	if a.unwidened.Size > 0 { // The same numbers, in one step.
		view.convert, view.shown = kernel.Kernel{}, a.unwidened
	}
	from, plain := view.shown, view.convert.Run == nil
	k, ok := kernel.Cast(t, from, clip)
	if !ok {
		return nil, fault.Usagef("%.80s cannot be cast to %.80s; casts are between bool, integers, float16 to float64 and complex numbers", a.shown, t)
	}
	why := "a cast to " + t.String()
	if !a.packsAs(t) {
		view = *view.losingPacking(why)
	}
	view.then(k, t, why)
	if plain && t.Kind == from.Kind && (t.Kind == dtype.Int || t.Kind == dtype.Uint) && t.Size > from.Size {
		view.unwidened = from
	}
	return view.finish()
}

// Floating returns NumPy's result_type(float32, t): the type in which Div and
// corrections work. It reports false unless t is a number.
func Floating(t dtype.Type) (dtype.Type, bool) { return kernel.Floating(t.Shown()) }

// Div returns a divided by the number in text, in the type that Floating gives.
func (a *Array) Div(text string) (*Array, error) {
	by, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(by) || math.IsInf(by, 0) {
		return nil, fault.Usagef("%.80q is not a number to divide by", text)
	}
	t, ok := Floating(a.shown)
	if !ok {
		return nil, fault.Usagef("items of type %.80s cannot be divided", a.shown)
	}
	k, _ := kernel.Cast(t, a.shown, false)
	view := *a.WithoutPacking("a division")
	view.then(k.Then(kernel.Divide(t, by)), t, "a division")
	return view.finish()
}

// Reshape returns NumPy's reshape: one length may be -1. Frames are a[i] again.
func (a *Array) Reshape(shape []int64) (*Array, error) {
	view, count := *a, shapes.Product(a.shape)
	view.shape, view.chunks, view.sig = slices.Clone(shape), nil, defaultSig(shape)
	unknown := slices.Index(shape, -1)
	if unknown >= 0 {
		view.shape[unknown] = 1
	}
	known, err := sizeOf(view.shape, 1)
	if unknown >= 0 && known > 0 {
		view.shape[unknown] = count / known
	}
	if err != nil || unknown >= 0 && known == 0 || shapes.Product(view.shape) != count {
		return nil, fault.Usagef("shape %v cannot be reshaped to %v", a.shape, shape)
	}
	view.declared = false
	view.setAxes(reshaped(a.axes, a.shape, view.shape))
	return view.finish()
}

// WithSig returns a with its last n axes as the frame.
func (a *Array) WithSig(n int) (*Array, error) {
	if n < 0 || n > len(a.shape) {
		return nil, fault.Usagef("a frame of shape %v cannot have %d axes", a.shape, n)
	}
	view := *a
	view.sig, view.declared = n, true
	return view.finish()
}

// WithChunks returns a with that grid of Chunks. A length of -1 is the whole axis.
func (a *Array) WithChunks(chunks []int64) (*Array, error) {
	view := *a
	view.chunks = slices.Clone(chunks)
	for i := range min(len(chunks), len(a.shape)) {
		if chunks[i] == -1 {
			view.chunks[i] = max(a.shape[i], 1)
		}
	}
	if size, err := sizeOf(view.chunks, max(a.shown.Size, 1)); err != nil || size == 0 || len(chunks) != len(a.shape) {
		return nil, fault.Usagef("an array of shape %v needs %d lengths of at least 1, which give chunks below 2 EiB", a.shape, len(a.shape))
	}
	return &view, nil
}

// View returns NumPy's view: the bytes of a as items of type t. If those have
// another size, the length of the last axis changes.
func (a *Array) View(t dtype.Type) (*Array, error) {
	if t.Size == a.shown.Size {
		view := *a
		view.show(t)
		return view.finish()
	}
	shape, last := slices.Clone(a.shape), len(a.shape)-1
	if last < 0 || t.Size == 0 || shape[last]*int64(a.shown.Size)%int64(t.Size) != 0 {
		return nil, fault.Usagef("shape %v of %.80s cannot be seen as %.80s", a.shape, a.shown, t)
	}
	shape[last] = shape[last] * int64(a.shown.Size) / int64(t.Size)
	view, err := Plain(a.bytes, t, shape)
	if err != nil {
		return nil, err
	}
	axes := a.Axes()
	axes[last] = Axis{}
	view = view.Like(a, axes).StoredAs(a.stored)
	view.sig, view.declared = a.sig, a.declared
	return view.finish()
}
