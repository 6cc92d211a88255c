package blosc2

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/tiles"
)

// Two attributes change what an ironArray frame holds.
const (
	// shownTypeAttr is the NumPy type that the stored items stand for.
	shownTypeAttr = "np_dtype"
	// proxyAttr names the Zarr array that holds the values, which the frame then lacks.
	proxyAttr = "zproxy_urlpath"
)

// applyIronAttrs makes a what its attributes say that it is.
func (f frame) applyIronAttrs(ctx context.Context, env *formats.Env, in formats.Input, a *formats.Array) (err error) {
	attrs := a.Data.Attrs()
	if target := attrs.Get(proxyAttr); target != nil {
		text, _ := target.(value.Text)
		if a.Data, err = f.followProxy(ctx, env, in, string(text), a.Data.Shape()); err != nil {
			return err
		}
		a.Info = nil
	}
	if name, ok := attrs.Get(shownTypeAttr).(value.Text); ok {
		if a.Data, err = asShownType(a.Data, string(name)); err != nil {
			return fault.Unsupportedf("%s: %s: %v", f.src.Name(), shownTypeAttr, err)
		}
	}
	a.Data = a.Data.WithAttrs(attrs).WithoutAttrs(shownTypeAttr)
	return nil
}

func asShownType(a *tiles.Array, name string) (*tiles.Array, error) {
	t, err := dtype.Parse(name)
	if err != nil {
		return nil, err
	}
	switch t = t.WithOrder(false); {
	case t.Equal(a.Type()):
		return a, nil
	case t.Equal(dtype.Float16) && a.Type().Equal(dtype.Int16):
		return a.View(t)
	case t.Kind == dtype.Datetime, t.Kind == dtype.Timedelta:
		if a, err = a.Cast(dtype.Int64); err != nil {
			return nil, err
		}
		return a.View(t)
	}
	return a.Cast(t)
}

func (f frame) followProxy(ctx context.Context, env *formats.Env, in formats.Input, target string, shape []int64) (*tiles.Array, error) {
	name := in.Name()
	if !env.FollowLinks {
		return nil, fault.Unsupportedf("%s: its values are in the Zarr array %q; pass --follow-links if you trust it", name, target)
	}
	if f.Sparse && !path.IsAbs(target) && !strings.Contains(target, "://") {
		target = "../" + target // It is relative to where the frame lies.
	}
	place, err := env.Follow(ctx, in.Dir, target)
	if err != nil {
		return nil, fmt.Errorf("%s: Zarr proxy: %w", name, err)
	}
	dataset, err := env.Open(ctx, formats.Input{Place: place}, "zarr")
	if err != nil {
		return nil, fmt.Errorf("%s: Zarr proxy: %w", name, err)
	}
	array, ok := dataset.(*formats.Array)
	if !ok || !slices.Equal(array.Data.Shape(), shape) {
		return nil, fault.Unsupportedf("%s: it stands for an array of shape %v, which %s is not", name, shape, place.Name())
	}
	return array.Data, nil
}
