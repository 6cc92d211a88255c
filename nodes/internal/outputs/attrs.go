package outputs

import (
	"slices"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// bookkeeping is the attributes in which HDF5, NetCDF-4 and Zarr 2 keep their axes.
var bookkeeping = []string{
	"DIMENSION_LIST", "DIMENSION_LABELS", "REFERENCE_LIST", "_ARRAY_DIMENSIONS",
	"_NCProperties", "_Netcdf4Dimid", "_Netcdf4Coordinates", "_nc3_strict",
}

// AttrsOf returns an array's attributes, with the _FillValue that xarray's Zarr 2 keeps apart from them.
func AttrsOf(a *tiles.Array) value.Object {
	attrs, fill, kind := a.Attrs(), a.FillValue(), a.Type().Kind
	if fill == nil || attrs.Get("_FillValue") != nil || kind != dtype.Int && kind != dtype.Uint && kind != dtype.Float {
		return attrs
	}
	if text, isText := fill.(value.Text); isText { // NaN, or an infinity
		number, err := strconv.ParseFloat(string(text), 64)
		if err != nil || kind != dtype.Float {
			return attrs
		}
		fill = value.Float(number)
	}
	return attrs.With("_FillValue", fill)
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
