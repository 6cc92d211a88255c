package tiff

import (
	"context"
	"strconv"

	"github.com/arrayfs/arrayfs/formats/internal/ifd"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// GeoTIFF 1.1 (OGC 19-008r4) lists its keys in one tag: four numbers of a header, then for each key
// its number, the tag that holds its values or 0, their count, and their place or the value itself.
const (
	keyModelType, keyRasterType, keyAngularUnits = 1024, 1025, 2054
	keyProjectedCRS, keyLinearUnits              = 3072, 3076

	geographic, pixelIsPoint = 2, 2
	metre, degree            = 9001, 9102

	maxGeoValues, maxTiepointValues = 1 << 12, 6 << 12

	// These attributes place a picture whose axes have no scales.
	matrixKey, tiepointsKey = "model_transformation", "model_tiepoints"
)

// readGeo places Y and X on the map, and reports whether the page is a GeoTIFF's.
// A picture that is rotated, or placed by control points, has no scales.
func (c *calibration) readGeo(ctx context.Context, d *ifd.Directory) bool {
	directory := d.Numbers(ctx, tagGeoKeys, maxGeoValues)
	scale, tie, matrix := d.Floats(ctx, tagPixelScale, 2), d.Floats(ctx, tagTiepoint, maxTiepointValues+1), d.Floats(ctx, tagTransformation, 16)
	keys := map[int64]int64{}
	for i := 4; i+4 <= len(directory); i += 4 {
		if directory[i+1] == 0 {
			keys[directory[i]] = directory[i+3]
		}
	}
	var y, x tiles.Axis
	switch {
	case len(scale) == 2 && len(tie) >= 6:
		y, x = tiles.Axis{Scale: -scale[1], Offset: tie[4]}.Stepped(-tie[1], 1), tiles.Axis{Scale: scale[0], Offset: tie[3]}.Stepped(-tie[0], 1)
	case len(matrix) >= 8 && matrix[1] == 0 && matrix[4] == 0:
		y, x = tiles.Axis{Scale: matrix[5], Offset: matrix[7]}, tiles.Axis{Scale: matrix[0], Offset: matrix[3]}
	case len(matrix) == 16:
		c.attrs = c.attrs.With(matrixKey, floatList(matrix))
	case len(tie) > 0 && len(tie)%6 == 0:
		c.attrs = c.attrs.With(tiepointsKey, floatList(tie))
	}
	if keys[keyRasterType] != pixelIsPoint { // Those were the first pixel's corner.
		y, x = y.Stepped(0.5, 1), x.Stepped(0.5, 1)
	}
	y.Unit, x.Unit = mapUnits(keys)
	c.axes['Y'], c.axes['X'] = y, x
	if len(directory) > 0 {
		c.attrs = c.attrs.With("geotiff", geoAttrs(ctx, d, directory))
	}
	return len(directory) > 0 || len(tie) > 0 || len(matrix) > 0
}

// mapUnits names no unit that would be converted, since coordinates hold only in that of their CRS.
func mapUnits(keys map[int64]int64) (y, x string) {
	// A CRS may imply its unit. Without a database only WGS 84's UTM zones and Web Mercator are known to.
	crs := keys[keyProjectedCRS]
	impliesMetres := crs > 32600 && crs <= 32761 || crs == 3857
	switch angular, linear := keys[keyAngularUnits], keys[keyLinearUnits]; {
	case keys[keyModelType] == geographic:
		if angular == 0 || angular == degree {
			return "degrees_north", "degrees_east"
		}
	case linear == metre || linear == 0 && impliesMetres:
		return "m", "m"
	}
	return "", ""
}

// geoAttrs holds the three tags of the CRS as they are stored.
func geoAttrs(ctx context.Context, d *ifd.Directory, directory []int64) value.Object {
	attrs := value.Object{}.With("key_directory", value.Ints(directory))
	if doubles := floatList(d.Floats(ctx, tagGeoDoubles, maxGeoValues)); doubles != nil {
		attrs = attrs.With("double_params", doubles)
	}
	if text := d.Text(ctx, tagGeoText); text != "" {
		attrs = attrs.With("ascii_params", value.Text(text))
	}
	return attrs
}

func floatList(numbers []float64) (list value.List) {
	for _, x := range numbers {
		list = append(list, value.Float(x))
	}
	return list
}

func noDataValue(text string) value.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n)
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return value.Uint(n)
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return value.Float(x)
	}
	return value.Text(text)
}
