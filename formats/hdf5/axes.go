package hdf5

import (
	"path"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// axes names each axis by its label, or else by the dimension scale that is attached to it,
// which is how NetCDF-4 names a dimension. Items that are arrays add axes, up to rank.
func (d dataset) axes(attrs value.Object, rank int) []tiles.Axis {
	axes := make([]tiles.Axis, rank)
	if attrs.Get("CLASS") == value.Text("DIMENSION_SCALE") && len(d.Shape) > 0 {
		axes[0].Name = path.Base(d.path)
	}
	attached, _ := attrs.Get("DIMENSION_LIST").(value.List)
	labels, _ := attrs.Get("DIMENSION_LABELS").(value.List)
	for i := range d.Shape {
		if len(attached) == len(d.Shape) {
			if scales, _ := attached[i].(value.List); len(scales) > 0 {
				if target, ok := scales[0].(value.Text); ok {
					axes[i].Name = path.Base(string(target))
				}
			}
		}
		if len(labels) == len(d.Shape) {
			if label, _ := labels[i].(value.Text); label != "" {
				axes[i].Name = string(label)
			}
		}
	}
	return axes
}
