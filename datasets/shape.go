package datasets

import (
	"context"

	"github.com/arrayfs/arrayfs/datasets/shaping"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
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
