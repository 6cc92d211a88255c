package zarr

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// This file makes a store say what xarray's own to_zarr would, so that xarray
// opens it to the dataset that it reads from a NetCDF file.

// marksNetCDF reports whether attributes are those of a root or a variable of NetCDF-4.
func marksNetCDF(attrs value.Object) bool {
	return slices.ContainsFunc(attrs, func(pair value.Pair) bool {
		return pair.Key == "_NCProperties" || pair.Key == "_nc3_strict" || pair.Key == "DIMENSION_LIST" || strings.HasPrefix(pair.Key, "_Netcdf4")
	})
}

// namesakePrefix is what NetCDF-4 puts before a variable that has the name of a dimension, but is not its coordinates.
const namesakePrefix = "_nc4_non_coord_"

// isBareDimension reports the empty dataset that stands for a dimension with no coordinates.
func isBareDimension(attrs value.Object) bool {
	name, _ := attrs.Get("NAME").(value.Text)
	return strings.HasPrefix(string(name), "This is a netCDF dimension but not a netCDF variable.")
}

// attributes undoes NetCDF-4's way with HDF5: one number is a list there, and the empty string has no value.
func attributes(attrs value.Object, inNetCDF bool) value.Object {
	own := outputs.OwnAttrs(attrs)
	if !inNetCDF && !marksNetCDF(attrs) {
		return own
	}
	for i, pair := range own {
		if list, _ := pair.Value.(value.List); len(list) == 1 {
			own[i].Value = list[0]
		} else if pair.Value == nil {
			own[i].Value = value.Text("")
		}
	}
	return own
}

// withFillValue spells _FillValue in base64, for floats as a little-endian double. It changes attrs.
func withFillValue(attrs value.Object, t dtype.Type) value.Object {
	i := slices.IndexFunc(attrs, func(pair value.Pair) bool { return pair.Key == "_FillValue" })
	if i < 0 {
		return attrs
	}
	if list, _ := attrs[i].Value.(value.List); len(list) == 1 { // A scalar of NetCDF-4 has no other mark.
		attrs[i].Value = list[0]
	}
	var number float64
	switch fill := attrs[i].Value.(type) {
	case value.Float:
		number = float64(fill)
	case value.Int:
		number = float64(fill)
	case value.Uint:
		number = float64(fill)
	case value.Text:
		if t.Kind == dtype.Bytes {
			attrs[i].Value = value.Text(base64.StdEncoding.EncodeToString([]byte(fill)))
		}
		return attrs
	default:
		return attrs
	}
	if t.Kind == dtype.Float {
		attrs[i].Value = value.Text(base64.StdEncoding.EncodeToString(binary.LittleEndian.AppendUint64(nil, math.Float64bits(number))))
	}
	return attrs
}
