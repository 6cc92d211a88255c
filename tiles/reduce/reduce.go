// Package reduce makes the views of an array that combine its items: sums,
// means, extremes and bins, with NumPy's result types and rules for NaN. Start
// at Sum and Bin; plan.go says how the work is cut.
//
// A result is computed when it is read, on all cores and in bounded memory, and
// is kept in the cache. Floats add up in float64, in an order that depends on
// the array's shape and blocks alone. Results are safe for concurrent use.
package reduce

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/tiles"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// An operation is what becomes of the items of one bin.
type operation struct {
	name string
	op   kernel.Op
	// divides makes a mean of a sum, and rounds gives that the array's own type.
	divides, rounds bool
}

// Sum returns NumPy's sum over distinct axes of a.
func Sum(rt *resources.Runtime, a *tiles.Array, axes []int) (*tiles.Array, error) {
	return operation{name: "sum", op: kernel.Sum}.over(rt, a, axes)
}

// Mean returns NumPy's mean over distinct axes of a.
func Mean(rt *resources.Runtime, a *tiles.Array, axes []int) (*tiles.Array, error) {
	return operation{name: "mean", op: kernel.Sum, divides: true}.over(rt, a, axes)
}

// Min returns NumPy's min over distinct axes of a.
func Min(rt *resources.Runtime, a *tiles.Array, axes []int) (*tiles.Array, error) {
	return operation{name: "min", op: kernel.Min}.over(rt, a, axes)
}

// Max returns NumPy's max over distinct axes of a.
func Max(rt *resources.Runtime, a *tiles.Array, axes []int) (*tiles.Array, error) {
	return operation{name: "max", op: kernel.Max}.over(rt, a, axes)
}

// Bin returns the sums over blocks of a shape, in Sum's type. A remainder is dropped.
func Bin(rt *resources.Runtime, a *tiles.Array, block []int64) (*tiles.Array, error) {
	return operation{name: "bin", op: kernel.Sum}.bin(rt, a, block)
}

// BinMean is Bin with means, rounded to the array's type with ties to even.
func BinMean(rt *resources.Runtime, a *tiles.Array, block []int64) (*tiles.Array, error) {
	return operation{name: "mean of bins", op: kernel.Sum, divides: true, rounds: true}.bin(rt, a, block)
}

// over makes one bin of each of the axes, and then drops them.
func (o operation) over(rt *resources.Runtime, a *tiles.Array, axes []int) (*tiles.Array, error) {
	shape, block := slices.Clone(a.Shape()), slices.Repeat([]int64{1}, len(a.Shape()))
	indexes := slices.Repeat([]string{":"}, len(shape))
	for _, i := range axes {
		if shape[i] == 0 && o.op != kernel.Sum {
			return nil, fault.Usagef("axis %d is empty, so it has no %s", i, o.name)
		}
		block[i], shape[i], indexes[i] = shape[i], 1, "0"
	}
	result, err := o.apply(rt, a, block, shape)
	if err != nil {
		return nil, err
	}
	return result.Slice(strings.Join(append(indexes, "..."), ","))
}

func (o operation) bin(rt *resources.Runtime, a *tiles.Array, block []int64) (*tiles.Array, error) {
	shape := slices.Clone(a.Shape())
	if len(block) != len(shape) || slices.ContainsFunc(block, func(n int64) bool { return n < 1 }) {
		return nil, fault.Usagef("an array of shape %v needs %d lengths of at least 1", shape, len(shape))
	}
	for i, n := range block {
		if n > max(shape[i], 1) {
			return nil, fault.Usagef("a bin of %d is longer than axis %d of shape %v", n, i, a.Shape())
		}
		shape[i] /= n
	}
	return o.apply(rt, a, block, shape)
}

// apply returns the array of a shape whose every item is made from a block of a.
// It works along the axes as they are stored.
func (o operation) apply(rt *resources.Runtime, a *tiles.Array, block, shape []int64) (*tiles.Array, error) {
	stored, order := a.InStorageOrder()
	r, err := o.newReduction(rt, stored, shapes.Product(block))
	if err != nil {
		return nil, err
	}
	axes, back := stored.Axes(), make([]int, len(order))
	for i, axis := range order {
		n := float64(block[axis])
		axes[i], back[axis] = axes[i].Stepped((n-1)/2, n), i
		r.block, r.shape = append(r.block, block[axis]), append(r.shape, shape[axis])
	}
	r.cut(r.input)
	name := fmt.Sprintf("%s of %s", o.name, a.Bytes().Name())
	r.task = rt.Tasks.New(name, shapes.Product(shape)*shapes.Product(block)*r.storedItem)
	if !o.rounds {
		stored = stored.WithoutPacking("a " + o.name)
	}
	result, err := tiles.Computed(rt, tiles.Computation{
		From: stored, Why: "a " + o.name, Type: r.result, Shape: r.shape, Tiles: r.tiles, Fill: r.fill,
	}, axes)
	if err == nil {
		result, err = result.Cast(o.resultType(a.Type()))
	}
	if err != nil || slices.IsSorted(order) {
		return result, err
	}
	if result, err = result.Transpose(rt, back); err != nil || !a.DeclaresFrames() && result.Sig() == a.Sig() {
		return result, err
	}
	return result.WithSig(a.Sig())
}

// newReduction chooses the types and the kernels for bins of count items.
func (o operation) newReduction(rt *resources.Runtime, a *tiles.Array, count int64) (*reduction, error) {
	t := a.Type()
	if _, isNumber := tiles.Floating(t); !isNumber || t.Kind == dtype.Complex && o.op != kernel.Sum {
		return nil, fault.Usagef("items of type %.80s have no %s; %s", t, o.name, remedy(t))
	}
	r := &reduction{rt: rt, result: o.resultType(t), parts: 1, storedItem: int64(t.Size)}
	read, result := t, r.result
	switch {
	case t.Kind == dtype.Bool:
		read = dtype.Uint8
	case t.Equal(dtype.Float16):
		read = dtype.Float32
	case o.divides && t.Size == 8 && t.Kind != dtype.Complex: // Their sum could wrap around.
		read = dtype.Float64
	}
	var err error
	if r.input, err = a.Cast(read); err != nil {
		return nil, err
	}
	if t.Kind == dtype.Complex {
		read = dtype.Type{Kind: dtype.Float, Size: t.Size / 2}
		result, r.parts = read, 2
	}
	r.fold, _ = kernel.NewFold(o.op, read, count)

	from := r.fold.Type
	if !o.divides && from.Kind != dtype.Float && o.op == kernel.Sum { // It is widened when it is read.
		r.result, result = from, from
	}
	if o.divides {
		r.finish, _ = kernel.Cast(dtype.Float64, from, false)
		r.finish, from = r.finish.Then(kernel.Divide(dtype.Float64, float64(count))), dtype.Float64
	}
	if o.rounds && result.Kind != dtype.Float {
		r.finish = r.finish.Then(kernel.Round)
	}
	last, _ := kernel.Cast(result, from, false)
	r.finish = r.finish.Then(kernel.QuietNaN(from)).Then(last)
	return r, nil
}

// remedy says how to get real numbers from items of type t.
func remedy(t dtype.Type) string {
	switch {
	case t.Fields != nil:
		return "put field/NAME/ first"
	case t.Kind == dtype.Datetime || t.Kind == dtype.Timedelta:
		return "put as/int64/ first"
	case t.Kind == dtype.Complex && t.WordSize() <= 8:
		return fmt.Sprintf("put view/float%d/ first, for their two parts", 8*t.WordSize())
	}
	return "no view makes numbers of them, so read data.npy with NumPy"
}

func (o operation) resultType(t dtype.Type) dtype.Type {
	switch {
	case o.op != kernel.Sum || o.rounds || t.Kind == dtype.Float || t.Kind == dtype.Complex:
		return t
	case o.divides:
		return dtype.Float64
	case t.Kind == dtype.Uint:
		return dtype.Uint64
	}
	return dtype.Int64
}
