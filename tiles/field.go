package tiles

import (
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
)

// Field returns NumPy's a[name] of a structured array. Frames are a[i] again.
func (a *Array) Field(rt *resources.Runtime, name string) (*Array, error) {
	fields := a.shown.Fields
	if fields == nil {
		return nil, fault.Usagef("items of type %.80s have no fields", a.shown)
	}
	i := slices.IndexFunc(fields, func(f dtype.Field) bool { return f.Name == name })
	if i < 0 {
		return nil, fault.Usagef("there is no field %.80q in %.400s", name, a.shown)
	}
	f := fields[i]
	strides := slices.Concat(stridesOf(a.shape, int64(a.shown.Size)), stridesOf(f.Shape, int64(f.Type.Size)))
	view, err := Strided(rt, a.bytes, f.Type, slices.Concat(a.shape, f.Shape), strides, int64(f.Offset))
	if err != nil {
		return nil, err
	}
	return view.Like(a, append(a.Axes(), make([]Axis, len(f.Shape))...)), nil
}
