package tiff

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/ifd"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/tiles"
)

// A calibration is what the axes of a series measure.
type calibration struct {
	// ome holds the attributes of OME's Pixels element.
	ome []xml.Attr
	// axes has those of T, Z, Y and X that have a scale.
	axes  map[byte]tiles.Axis
	attrs value.Object
}

// resolutionUnits are the values of ResolutionUnit. The last two come from DNG.
var resolutionUnits = map[int]string{2: "inch", 3: "cm", 4: "mm", 5: "um"}

// calibrate reads the sizes of every series and level. Where those are damaged, the pixels still serve.
func (doc *document) calibrate(ctx context.Context, all []*series) error {
	var damage error
	for _, s := range all {
		if s.first().lost {
			continue
		}
		d, err := s.first().file.Directory(ctx, s.first().at)
		if err == nil {
			s.read(ctx, d, doc.imageJ)
			err = s.readPacking(ctx, d, max(s.first().Channels, 1))
			err = cmp.Or(d.Err, err)
		}
		if errors.Is(err, fault.ErrDamaged) {
			s.calibration, damage = calibration{}, cmp.Or(damage, err)
		} else if err != nil {
			return err
		}
		for _, level := range s.levels {
			level.calibration = s.shrunk(level)
		}
	}
	if damage != nil {
		doc.warnings = append(doc.warnings, damage)
	}
	return nil
}

// read takes each axis from the most specific source that has it.
func (s *series) read(ctx context.Context, d *ifd.Directory, imageJ imageJDescription) {
	s.axes = map[byte]tiles.Axis{}
	if text := s.first().noData; text != "" {
		s.attrs = s.attrs.With("nodata", noDataValue(text))
	}
	if s.readGeo(ctx, d) {
		return
	}
	const inch = 2
	unit := resolutionUnits[d.Scalar(ctx, tagResolutionUnit, inch)]
	for letter, tag := range map[byte]uint16{'X': tagXResolution, 'Y': tagYResolution} {
		resolution := d.Floats(ctx, tag, 1)
		if len(resolution) == 0 || resolution[0] <= 0 {
			continue
		}
		// Writers that know no size put 1, and many of them leave the unit at its default.
		if unit != "" && (resolution[0] != 1 || unit != "inch") {
			s.axes[letter] = tiles.Axis{Unit: unit, Scale: 1 / resolution[0]}
		}
		if own := imageJ.unit(letter); own != "" {
			s.axes[letter] = tiles.Axis{Unit: own, Scale: 1 / resolution[0]}
		}
	}
	imageJ.calibrate(s.axes)
	calibrateOME(s.ome, s.axes)
}

// unit returns the unit of X, Y or Z, or "".
func (d imageJDescription) unit(letter byte) string {
	unit := cmp.Or(d[strings.ToLower(string(letter))+"unit"], d["unit"])
	if unescaped, err := strconv.Unquote(`"` + unit + `"`); err == nil { // ImageJ writes µm as \u00B5m.
		unit = unescaped
	}
	if strings.HasPrefix(unit, "pixel") {
		return ""
	}
	return unit
}

// calibrate adds Z and T, and the origins, which are in pixels.
func (d imageJDescription) calibrate(axes map[byte]tiles.Axis) {
	number := func(key string) float64 {
		x, _ := strconv.ParseFloat(d[key], 64) // What is no number is unknown.
		return x
	}
	axes['Z'] = tiles.Axis{Unit: d.unit('Z'), Scale: number("spacing")}
	axes['T'] = tiles.Axis{Unit: cmp.Or(d["tunit"], "s"), Scale: number("finterval")}
	for letter, key := range map[byte]string{'X': "xorigin", 'Y': "yorigin", 'Z': "zorigin"} {
		axes[letter] = axes[letter].Stepped(-number(key), 1)
	}
}

func calibrateOME(attrs []xml.Attr, axes map[byte]tiles.Axis) {
	get := func(name string) string {
		if i := slices.IndexFunc(attrs, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
			return strings.TrimSpace(attrs[i].Value)
		}
		return ""
	}
	for _, field := range []struct {
		letter     byte
		name, unit string
	}{{'X', "PhysicalSizeX", "um"}, {'Y', "PhysicalSizeY", "um"}, {'Z', "PhysicalSizeZ", "um"}, {'T', "TimeIncrement", "s"}} {
		if scale, err := strconv.ParseFloat(get(field.name), 64); err == nil && scale > 0 {
			axes[field.letter] = tiles.Axis{Unit: cmp.Or(get(field.name+"Unit"), field.unit), Scale: scale}
		}
	}
}

// shrunk returns the calibration of a level, which spans what its series does.
func (s *series) shrunk(level *series) calibration {
	c := calibration{axes: map[byte]tiles.Axis{}, attrs: slices.Clone(s.attrs)}
	c.attrs = slices.DeleteFunc(c.attrs, func(p value.Pair) bool { return p.Key == matrixKey || p.Key == tiepointsKey })
	for letter, axis := range s.axes {
		if from, to := strings.IndexByte(s.letters, letter), strings.IndexByte(level.letters, letter); from >= 0 && to >= 0 {
			factor := float64(s.shape[from]) / float64(level.shape[to])
			c.axes[letter] = axis.Stepped((factor-1)/2, factor)
		}
	}
	return c
}

// named returns the axes that have these letters.
func (c *calibration) named(letters string) []tiles.Axis {
	axes := make([]tiles.Axis, len(letters))
	for i, letter := range []byte(letters) {
		if letter == 'S' && !strings.Contains(letters, "C") {
			axes[i].Name = "c"
		} else if strings.ContainsAny(string(letter), "TCZYX") && strings.Count(letters, string(letter)) == 1 {
			axes[i] = c.axes[letter]
			axes[i].Name = strings.ToLower(string(letter))
		}
	}
	return axes
}
