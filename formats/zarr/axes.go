package zarr

import (
	"maps"
	"path"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// axes returns what an OME-Zarr group above says of the array, or else the names of its
// dimensions: Zarr 3's own, or those that xarray adds to Zarr 2.
func (a *array) axes(n node, attrs value.Object) []tiles.Axis {
	if axes, ok := n.levels[n.path]; ok && len(axes) == len(a.shape) {
		return axes
	}
	names, ok := a.info.Get("dimension_names").(value.List)
	if !ok {
		names, _ = attrs.Get("_ARRAY_DIMENSIONS").(value.List)
	}
	if len(names) != len(a.shape) {
		return nil
	}
	axes := make([]tiles.Axis, len(names))
	for i, name := range names {
		axes[i].Name = textOf(name)
	}
	return axes
}

// withLevels returns a group that knows the axes of the arrays that its OME-Zarr
// attributes name (the OME-NGFF specification, 0.1 to 0.5).
func (n node) withLevels(attrs value.Object) node {
	if ome, ok := attrs.Get("ome").(value.Object); ok {
		attrs = ome
	}
	images := objectsIn(attrs.Get("multiscales"))
	if len(images) == 0 {
		return n
	}
	levels := map[string][]tiles.Axis{}
	maps.Copy(levels, n.levels)
	for _, image := range images {
		if declared, _ := image.Get("axes").(value.List); len(declared) > tiles.MaxDims {
			continue
		}
		for _, level := range objectsIn(image.Get("datasets")) {
			levels[path.Join(n.path, textOf(level.Get("path")))] = levelAxes(image, level)
		}
	}
	n.levels = levels
	return n
}

func levelAxes(image, level value.Object) []tiles.Axis {
	declared, ok := image.Get("axes").(value.List)
	if !ok { // Before version 0.3 they were always these.
		declared = value.List{value.Text("t"), value.Text("c"), value.Text("z"), value.Text("y"), value.Text("x")}
	}
	axes := make([]tiles.Axis, len(declared))
	for i, axis := range declared {
		described, _ := axis.(value.Object)
		if axes[i].Name = textOf(axis); described != nil {
			axes[i] = tiles.Axis{Name: textOf(described.Get("name")), Unit: textOf(described.Get("unit"))}
		}
		x := transformed(tiles.Axis{Scale: 1}, i, len(axes), level.Get("coordinateTransformations"))
		if all := image.Get("coordinateTransformations"); all != nil {
			x = transformed(x, i, len(axes), all)
		}
		// An axis with no size must be given the scale 1.
		if described.Get("type") != value.Text("channel") && (axes[i].Unit != "" || x != tiles.Axis{Scale: 1}) {
			axes[i].Scale, axes[i].Offset = x.Scale, x.Offset
		}
	}
	return axes
}

// transformed applies a list of transformations to axis i. It leaves no scale where one is not understood.
func transformed(x tiles.Axis, i, rank int, transformations value.Value) tiles.Axis {
	const maxSteps = 16
	steps, _ := transformations.(value.List)
	if len(steps) == 0 || len(steps) > maxSteps {
		return tiles.Axis{}
	}
	for _, step := range objectsIn(steps) {
		kind := textOf(step.Get("type"))
		numbers, _ := step.Get(kind).(value.List)
		switch {
		case kind == "identity":
		case kind == "scale" && len(numbers) == rank:
			x.Scale, x.Offset = x.Scale*floatOf(numbers[i]), x.Offset*floatOf(numbers[i])
		case kind == "translation" && len(numbers) == rank:
			x.Offset += floatOf(numbers[i])
		default:
			return tiles.Axis{}
		}
	}
	return x
}

func objectsIn(v value.Value) (objects []value.Object) {
	list, _ := v.(value.List)
	for _, item := range list {
		if object, ok := item.(value.Object); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func textOf(v value.Value) string {
	text, _ := v.(value.Text)
	return string(text)
}

func floatOf(v value.Value) float64 {
	if n, ok := v.(value.Int); ok {
		return float64(n)
	}
	x, _ := v.(value.Float)
	return float64(x)
}
