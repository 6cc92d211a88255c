package nodes

import (
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/datasets/shaping"
	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
)

// applyFlags shapes an array, and refuses flags that do not fit the dataset,
// which is nil for mirrored sources. stored is the array as it was.
func (t *Tree) applyFlags(ctx context.Context, ds formats.Dataset, name string) (shown formats.Dataset, stored *formats.Array, err error) {
	array, isArray := ds.(*formats.Array)
	if t.env.Spec != nil && (isArray || isArchive(ds)) && !t.options.Stack {
		t.env.Log.Warnf("%s: it holds no records, so --spec applies only to record files opened through NAME.d", name)
	}
	options := t.options.shaping()
	flag := options.FirstFlag()
	if flag == "" {
		return ds, nil, nil
	} else if !isArray {
		return nil, nil, notAnArray(flag, name)
	}
	shown, err = shaping.Apply(ctx, array, options, t.openArray)
	return shown, array, err
}

func isArchive(ds formats.Dataset) bool {
	if shards, ok := ds.(*formats.Shards); ok {
		ds = shards.Parts[0]
	}
	_, ok := ds.(*formats.Archive)
	return ok
}

func notAnArray(flag, what string) error {
	return fault.Usagef("%s shapes one array, and %s is not one; name an array inside it, as in scan.h5.d/entry/data", flag, what)
}

// openArray opens the mask or the reference frames that a flag names.
func (t *Tree) openArray(ctx context.Context, location string) (*formats.Array, error) {
	found, err := t.locate(ctx, location)
	if err != nil {
		return nil, err
	}
	places := found.places
	ds, err := t.openPlace(ctx, places[0], "")
	if len(places) > 1 {
		ds, err = stack.Stack(ctx, t.env, places, t.opener(""))
	} else if places[0].File == nil && errors.Is(err, formats.ErrUnknown) {
		ds, err = t.openFolder(ctx, places[0])
	}
	if err != nil {
		return nil, err
	}
	t.track(places, ds)
	array, ok := ds.(*formats.Array)
	if !ok {
		return nil, fault.Usagef("%s is not one array; name an array inside it, as in masks.npz.d/roi", remote.Redact(location))
	}
	return array, nil
}
