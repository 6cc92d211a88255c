package tiff

import (
	"context"
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/ifd"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const maxGDALMetadata = 16 << 20

// readPacking takes the scale and the offset of each band from GDAL's tag:
//
//	<GDALMetadata><Item name="SCALE" sample="0" role="scale">0.1</Item>...
//
// What all bands share gets its name in the CF conventions.
func (c *calibration) readPacking(ctx context.Context, d *ifd.Directory, bands int) error {
	text := d.LongText(ctx, tagGDALMetadata, maxGDALMetadata)
	if !strings.Contains(text, `"scale"`) && !strings.Contains(text, `"offset"`) {
		return nil
	}
	var metadata struct {
		Items []struct {
			Band *int   `xml:"sample,attr"`
			Role string `xml:"role,attr"`
			Text string `xml:",chardata"`
		} `xml:"Item"`
	}
	// Other items may be in any encoding.
	err := xml.Unmarshal([]byte(strings.ToValidUTF8(text, "?")), &metadata)
	for _, field := range []struct {
		role, shared, each string
		plain              float64
	}{{"scale", "scale_factor", "band_scales", 1}, {"offset", "add_offset", "band_offsets", 0}} {
		numbers := slices.Repeat([]float64{field.plain}, bands)
		for _, item := range metadata.Items {
			if err == nil && item.Role == field.role && item.Band != nil && *item.Band >= 0 && *item.Band < bands {
				numbers[*item.Band], err = strconv.ParseFloat(strings.TrimSpace(item.Text), 64)
			}
		}
		switch {
		case err != nil:
			return source.Damagedf(d.Src, 0, "the scales in its GDAL_METADATA tag cannot be read: %.80v", err)
		case slices.Min(numbers) != slices.Max(numbers):
			c.attrs = c.attrs.With(field.each, floatList(numbers))
		case numbers[0] != field.plain:
			c.attrs = c.attrs.With(field.shared, value.Float(numbers[0]))
		}
	}
	return nil
}
