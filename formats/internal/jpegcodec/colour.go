package jpegcodec

import (
	"image"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
)

// isYCbCr reports whether the first three channels are luma and chroma. JFIF
// outranks Adobe's segment, and that outranks the ids of the components.
func (d *decoder) isYCbCr(colours Colours) bool {
	switch c := d.components; {
	case len(c) < 3:
		return false
	case len(c) == 4:
		return d.transform > 0
	case d.jfif:
		return true
	case colours == NotYCbCr:
		return false
	case d.transform >= 0:
		return d.transform > 0
	default:
		return c[0].id != 'R' || c[1].id != 'G' || c[2].id != 'B'
	}
}

// writePixels brings the components to full size and interleaves them.
func (d *decoder) writePixels(dst []byte, colours Colours) {
	planes := make([]*raster.Plane, d.Channels)
	for i := range planes {
		c := &d.components[i]
		planes[i] = raster.NewPlane(c.samples.Bytes, 8*c.blocksAcross, image.Pt(c.width, c.height), image.Pt(d.across/c.across, d.down/c.down), raster.LikeJPEG)
	}
	converted := 0
	if d.isYCbCr(colours) {
		converted = 3
	}
	for y := range d.Height {
		row := dst[y*d.RowSize():][:d.RowSize()]
		if converted > 0 {
			toRGB(row, d.Channels, planes[0].Row(y)[:d.Width], planes[1].Row(y), planes[2].Row(y))
		}
		for i := converted; i < d.Channels; i++ {
			raster.Scatter(row[i:], planes[i].Row(y)[:d.Width], 1, d.Channels)
		}
		if d.Channels == 4 {
			for i := range row {
				if (i%4 < converted) != (colours == InFile) { // The RGB of YCCK is the inverse of CMY.
					row[i] = ^row[i]
				}
			}
		}
	}
}

// toRGB applies the JFIF equations in 16-bit fixed point.
func toRGB(dst []byte, channels int, luma, blue, red []byte) {
	const half = 1 << 15
	blue, red = blue[:len(luma)], red[:len(luma)]
	for x := range luma {
		l, cb, cr := int32(luma[x]), int32(blue[x])-128, int32(red[x])-128
		rgb := dst[channels*x:][:3]
		rgb[0] = raster.Clamp(l + (91881*cr+half)>>16)
		rgb[1] = raster.Clamp(l + (half-22554*cb-46802*cr)>>16)
		rgb[2] = raster.Clamp(l + (116130*cb+half)>>16)
	}
}
