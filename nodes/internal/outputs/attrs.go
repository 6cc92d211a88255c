package outputs

import (
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// bookkeeping is the attributes in which HDF5, NetCDF-4 and Zarr 2 keep their axes.
var bookkeeping = []string{
	"DIMENSION_LIST", "DIMENSION_LABELS", "REFERENCE_LIST", "_ARRAY_DIMENSIONS",
	"_NCProperties", "_Netcdf4Dimid", "_Netcdf4Coordinates", "_nc3_strict",
}

// AttrsOf returns an array's attributes, with _FillValue as a number. xarray's
// Zarr 2 keeps it apart from them, and its Zarr 3 spells it in base64.
func AttrsOf(a *tiles.Array) value.Object {
	fill, kind := a.Attrs().Get("_FillValue"), a.Type().Kind
	if fill == nil {
		fill = a.FillValue()
	}
	if fill == nil || kind != dtype.Int && kind != dtype.Uint && kind != dtype.Float {
		return a.Attrs()
	}
	if _, isText := fill.(value.Text); isText {
		numbers, ok := tiles.Numbers(fill)
		if !ok {
			return a.Attrs()
		}
		fill = value.Float(numbers[0])
	}
	if x, ok := fill.(value.Float); ok && kind != dtype.Float && value.Float(int64(x)) == x {
		fill = value.Int(x)
	}
	return a.WithAttr("_FillValue", fill).Attrs()
}

// OwnAttrs returns the attributes that still hold in another file, each once.
// It leaves out the source's bookkeeping, which points into that source.
func OwnAttrs(attrs value.Object) value.Object {
	isScale := attrs.Get("CLASS") == value.Text("DIMENSION_SCALE")
	own, seen := value.Object{}, map[string]bool{"CLASS": isScale, "NAME": isScale}
	for _, pair := range slices.Backward(attrs) {
		if !seen[pair.Key] && !slices.Contains(bookkeeping, pair.Key) {
			own, seen[pair.Key] = append(own, pair), true
		}
	}
	slices.Reverse(own)
	return own
}
