package hdf5

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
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

// extent gives a variable the lengths of its unlimited dimensions, to whose end it may not have been written.
func (d dataset) extent(scales []string) formats.Extent {
	return func(ctx context.Context) ([]int64, []byte, error) {
		shape := slices.Clone(d.Shape)
		for i, scale := range scales {
			if scale == "" || !d.Unlimited(i) {
				continue
			}
			length, err := d.file.dimensionLength(ctx, scale)
			if err != nil {
				return nil, nil, d.dangling(err, "the dimension %q", scale)
			}
			shape[i] = max(shape[i], length)
		}
		if d.Fill == nil || d.Type.Class != disk.Atom {
			return shape, nil, nil
		}
		fill := d.shownFill()
		if item, _ := itemOf(d.Type); item.Big {
			for word := range slices.Chunk(fill, item.WordSize()) {
				slices.Reverse(word)
			}
		}
		return shape, fill, nil
	}
}

// dimensionLength returns the length of the longest variable along a dimension of NetCDF-4, and 0 for another scale.
func (f *file) dimensionLength(ctx context.Context, scale string) (length int64, _ error) {
	if known, ok := f.lengths.Load(scale); ok {
		return known.(int64), nil
	}
	attrs, err := f.dimensionAt(ctx, scale)
	if err != nil {
		return 0, err
	}
	users, _ := attrs.Get("REFERENCE_LIST").(value.List)
	if name, _ := attrs.Get("NAME").(value.Text); attrs != nil && !strings.HasPrefix(string(name), "This is a netCDF dimension") {
		users = append(users, value.List{value.Text(scale), value.Int(0)})
	}
	for _, user := range users {
		pair, _ := user.(value.List) // a variable and its axis
		if len(pair) != 2 {
			continue
		}
		target, isPath := pair[0].(value.Text)
		axis, _ := tiles.Numbers(pair[1]) // Its sign differs between versions of HDF5.
		if !isPath || len(axis) != 1 {
			continue
		}
		_, header, err := f.headerAt(ctx, string(target))
		if err != nil {
			return 0, err
		}
		space, err := header.Space(ctx)
		if err != nil {
			return 0, err
		}
		if i := int(axis[0]); i >= 0 && i < len(space.Shape) {
			length = max(length, space.Shape[i])
		}
	}
	f.lengths.Store(scale, length)
	return length, nil
}
