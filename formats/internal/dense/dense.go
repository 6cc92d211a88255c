// Package dense describes an array whose items lie uncompressed and together
// after a header, in a file that may be cut short.
package dense

import (
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// MaxBytes leaves room to add sizes and offsets without overflow.
const MaxBytes = 1 << 60

// Size returns how many bytes the array takes that a header in src declares.
func Size(src source.Source, t dtype.Type, shape []int64) (int64, error) {
	size, ok := shapes.ProductUpTo(MaxBytes, append([]int64{int64(t.Size)}, shape...)...)
	if !ok {
		return 0, source.Damagedf(src, 0, "a header gives the impossible shape %.200s", pyliteral.Tuple(shape))
	}
	return size, nil
}

// At returns the array that src holds in C order from off. One that is cut
// keeps its shape and has a warning, unless nothing of it is left.
func At(src source.Source, off int64, t dtype.Type, shape []int64) (*formats.Array, error) {
	size, err := Size(src, t, shape)
	if err != nil {
		return nil, err
	}
	array := &formats.Array{}
	if cut := source.CheckRange(src, off, size); cut != nil && size > 0 {
		if off < 0 || off >= src.Size() {
			return nil, cut
		}
		array.Warnings = []error{cut}
	}
	if array.Data, err = tiles.Plain(source.Section(src, off, size), t, shape); err != nil {
		return nil, err
	}
	return array, nil
}

// Fortran returns the array that src holds from its start with the first axis varying fastest.
// As a transpose, it decodes a compressed src once, however large it is.
func Fortran(rt *resources.Runtime, src source.Source, t dtype.Type, shape []int64) (*tiles.Array, error) {
	reversed, order := make([]int64, len(shape)), make([]int, len(shape))
	for axis := range shape {
		order[axis] = len(shape) - 1 - axis
		reversed[axis] = shape[order[axis]]
	}
	stored, err := tiles.Plain(src, t, reversed)
	if err != nil {
		return nil, err
	}
	return stored.Transpose(rt, order)
}
