package hdf5

import (
	"context"
	"path"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/tiles"
)

// axes names each axis by its label, or else by its dimension scale, which is how
// NetCDF-4 names a dimension. Items that are arrays add axes, up to rank.
func (d dataset) axes(attrs value.Object, scales []string, rank int) []tiles.Axis {
	axes := make([]tiles.Axis, rank)
	labels, _ := attrs.Get("DIMENSION_LABELS").(value.List)
	for i, scale := range scales {
		if scale != "" {
			axes[i].Name = path.Base(scale)
		}
		if len(labels) == len(d.Shape) {
			if label, _ := labels[i].(value.Text); label != "" {
				axes[i].Name = string(label)
			}
		}
	}
	return axes
}

// scales returns the path of each axis's dimension scale, or "".
func (d dataset) scales(ctx context.Context, attrs value.Object) ([]string, error) {
	scales := make([]string, len(d.Shape))
	if attrs.Get("CLASS") == value.Text("DIMENSION_SCALE") && len(scales) > 0 {
		scales[0] = d.path
		// Nothing can be attached to a scale, so NetCDF-4 lists its other dimensions by number.
		ids, _ := attrs.Get("_Netcdf4Coordinates").(value.List)
		for i := 1; i < len(scales) && len(ids) == len(scales); i++ {
			var err error
			if scales[i], err = d.findDimension(ctx, ids[i]); fault.IsTransient(err) {
				return nil, err
			}
		}
	}
	if attached, _ := attrs.Get("DIMENSION_LIST").(value.List); len(attached) == len(scales) {
		for i := range scales {
			if targets, _ := attached[i].(value.List); len(targets) > 0 {
				if target, ok := targets[0].(value.Text); ok {
					scales[i] = string(target)
				}
			}
		}
	}
	return scales, nil
}
