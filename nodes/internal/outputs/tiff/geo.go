package tiff

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/tiffpages"
	"github.com/arrayfs/arrayfs/tiles"
)

// The attributes in which the reader of TIFF leaves a GeoTIFF's tags.
const geoKey, noDataKey, matrixKey, tiepointsKey = "geotiff", "nodata", "model_transformation", "model_tiepoints"

// The tags of GeoTIFF 1.1, and GDAL's own.
const (
	tagPixelScale     = 33550
	tagTiepoint       = 33922
	tagTransformation = 34264
	tagKeyDirectory   = 34735
	tagDoubleParams   = 34736
	tagASCIIParams    = 34737
	tagMetadata       = 42112
	tagNoData         = 42113
)

// geoFields keeps the keys as they were, and takes the place from the axes,
// which views have moved. A page that is no longer a map gets neither.
func geoFields(attrs value.Object, y, x tiles.Axis) (fields []tiffpages.Field) {
	if text, ok := noData(attrs.Get(noDataKey)); ok {
		fields = append(fields, tiffpages.Text(tagNoData, text))
	}
	geo, isGeo := attrs.Get(geoKey).(value.Object)
	keys, _ := value.Lengths(geo.Get("key_directory"))
	place := placeFields(attrs, y, x, pixelIsPoint(keys))
	if !isGeo || y.Name != "y" || x.Name != "x" || place == nil {
		return fields
	}
	if len(keys) > 0 {
		fields = append(fields, tiffpages.Shorts(tagKeyDirectory, keys...))
	}
	if params := floats(geo.Get("double_params")); len(params) > 0 {
		fields = append(fields, tiffpages.Doubles(tagDoubleParams, params...))
	}
	if params, _ := geo.Get("ascii_params").(value.Text); params != "" {
		fields = append(fields, tiffpages.Text(tagASCIIParams, string(params)))
	}
	return append(fields, place...)
}

// placeFields returns nil for a page that has no known place.
func placeFields(attrs value.Object, y, x tiles.Axis, isPoint bool) []tiffpages.Field {
	if y.Scale == 0 || x.Scale == 0 {
		// Without a tie the attributes came through another file, whose views did not drop them.
		if y.Tie == "" || x.Tie == "" {
			return nil
		} else if matrix := floats(attrs.Get(matrixKey)); len(matrix) > 0 {
			return []tiffpages.Field{tiffpages.Doubles(tagTransformation, matrix...)}
		} else if points := floats(attrs.Get(tiepointsKey)); len(points) > 0 {
			return []tiffpages.Field{tiffpages.Doubles(tagTiepoint, points...)}
		}
		return nil
	}
	if !isPoint { // An axis gives a pixel's centre, and the file its corner.
		y, x = y.Stepped(-0.5, 1), x.Stepped(-0.5, 1)
	}
	if x.Scale > 0 && y.Scale < 0 {
		return []tiffpages.Field{tiffpages.Doubles(tagPixelScale, x.Scale, -y.Scale, 0), tiffpages.Doubles(tagTiepoint, 0, 0, 0, x.Offset, y.Offset, 0)}
	}
	// GDAL ignores the sign of a pixel scale.
	return []tiffpages.Field{tiffpages.Doubles(tagTransformation, x.Scale, 0, 0, x.Offset, 0, y.Scale, 0, y.Offset, 0, 0, 0, 0, 0, 0, 0, 1)}
}

// packingFields gives each of a page's bands its scale and offset, as GDAL does.
func packingFields(attrs value.Object, bands int64) []tiffpages.Field {
	var items []byte
	for _, field := range [][3]string{{"scale", "scale_factor", "band_scales"}, {"offset", "add_offset", "band_offsets"}} {
		numbers := floats(attrs.Get(field[2]))
		if shared, _ := tiles.Numbers(attrs.Get(field[1])); len(shared) == 1 {
			numbers = slices.Repeat(shared, int(min(bands, math.MaxUint16)))
		}
		if int64(len(numbers)) != bands {
			continue
		}
		for band, x := range numbers {
			items = fmt.Appendf(items, `<Item name="%s" sample="%d" role="%s">%v</Item>`, strings.ToUpper(field[0]), band, field[0], x)
		}
	}
	if items == nil {
		return nil
	}
	return []tiffpages.Field{tiffpages.Text(tagMetadata, "<GDALMetadata>"+string(items)+"</GDALMetadata>")}
}

// pixelIsPoint reads GTRasterTypeGeoKey. After a header, a key is an ID, a location, a count and a value.
func pixelIsPoint(keys []int64) bool {
	for i := 4; i+4 <= len(keys); i += 4 {
		if keys[i] == 1025 {
			return keys[i+3] == 2
		}
	}
	return false
}

func noData(v value.Value) (string, bool) {
	text := strings.Trim(string(value.Append(nil, v)), `"`)
	_, err := strconv.ParseFloat(text, 64)
	return strings.Replace(strings.ToLower(text), "infinity", "inf", 1), err == nil
}

func floats(v value.Value) []float64 {
	numbers, _ := tiles.Numbers(v)
	return numbers
}
