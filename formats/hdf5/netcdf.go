package hdf5

import (
	"context"
	"path"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/value"
)

// headerAt returns the object at an absolute path, and its header.
func (f *file) headerAt(ctx context.Context, target string) (object, *disk.Object, error) {
	o, err := new(resolver).resolve(ctx, f.root(), target)
	if err != nil {
		return o, nil, err
	}
	header, err := o.file.Object(ctx, o.address)
	return o, header, o.wrap(err)
}

// dimensionAt returns the attributes of the object at a path if it is a dimension of NetCDF-4, and else nil.
func (f *file) dimensionAt(ctx context.Context, target string) (value.Object, error) {
	o, header, err := f.headerAt(ctx, target)
	if err != nil {
		return nil, err
	}
	attrs, _, err := o.attributes(ctx, header)
	if attrs.Get("CLASS") != value.Text("DIMENSION_SCALE") || attrs.Get("_Netcdf4Dimid") == nil {
		return nil, err
	}
	return attrs, err
}

// findDimension returns the path of the dimension with a number, in o's group or one above, or "".
func (o object) findDimension(ctx context.Context, id value.Value) (string, error) {
	number, ok := id.(value.Int)
	for dir := o.path; ok && dir != path.Dir(dir); {
		dir = path.Dir(dir)
		group, _, err := o.file.headerAt(ctx, dir)
		if err != nil {
			return "", err
		}
		names, err := group.names(ctx)
		for i := 0; i < len(names) && err == nil; i++ {
			var attrs value.Object
			if attrs, err = o.file.dimensionAt(ctx, path.Join(dir, names[i])); attrs.Get("_Netcdf4Dimid") == number {
				return path.Join(dir, names[i]), nil
			}
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}
