package datasets

import (
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/datasets/shaping"
	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
)

// shape applies the flags that shape an array, and refuses them for any other
// dataset. ds is nil for sources that are not one dataset.
func (o *Opener) shape(ctx context.Context, ds formats.Dataset, name string) (formats.Dataset, error) {
	array, isArray := ds.(*formats.Array)
	if o.Env.Spec != nil && (isArray || isArchive(ds)) && !o.options.Join.Stack {
		o.Env.Log.Warnf("%s: it holds no records, so --spec applies only to record files opened through NAME.d", name)
	}
	options := o.options.Shape
	flag := options.FirstFlag()
	if flag == "" {
		return ds, nil
	} else if !isArray {
		return nil, notAnArray(flag, name)
	}
	shaped, err := shaping.Apply(ctx, array, options, o.openArray)
	if err != nil {
		return nil, err
	}
	shaped.Unshaped = array
	return shaped, nil
}

func isArchive(ds formats.Dataset) bool {
	if shards, ok := ds.(*formats.Shards); ok {
		ds = shards.First
	}
	_, ok := ds.(*formats.Archive)
	return ok
}

func notAnArray(flag, what string) error {
	return fault.Usagef("%s shapes one array, and %s is not one; name an array inside it, as in scan.h5.d/entry/data", flag, what)
}

// openArray opens the mask or the reference frames that a flag names.
func (o *Opener) openArray(ctx context.Context, location string) (*formats.Array, error) {
	found, err := o.locate(ctx, location)
	if err != nil {
		return nil, err
	}
	places := found.places
	ds, err := o.openPlace(ctx, places[0], "")
	if len(places) > 1 {
		ds, err = stack.Stack(ctx, o.Env, places, o.openAs(""))
	} else if places[0].File == nil && errors.Is(err, formats.ErrUnknown) {
		ds, err = o.openFolder(ctx, places[0])
	}
	if err != nil {
		return nil, err
	}
	o.track(places, ds)
	array, ok := ds.(*formats.Array)
	if !ok {
		return nil, fault.Usagef("%s is not one array; name an array inside it, as in masks.npz.d/roi", remote.Redact(location))
	}
	return array, nil
}
