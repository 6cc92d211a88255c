package all

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/tiles"
)

// arrayAt opens a fixture. After a colon come the names of children, or the numbers of a series and a level.
func arrayAt(t *testing.T, location string) *tiles.Array {
	t.Helper()
	fixture, inside, _ := strings.Cut(location, ":")
	place, err := source.NewLocal(source.LocalOptions{}).Locate(t.Context(), testenv.Testdata(fixture))
	if err != nil {
		t.Fatal(err)
	}
	ds, err := formattest.Env(Formats...).Open(t.Context(), formats.Input{Place: place}, "")
	for _, name := range strings.Fields(inside) {
		switch parent := ds.(type) {
		case *formats.Group:
			ds, err = parent.Child(t.Context(), name)
		case *formats.Array:
			i, _ := strconv.Atoi(name)
			ds, err = slices.Concat(parent.Series, parent.Levels)[i]()
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return ds.(*formats.Array).Data
}

// The sizes are those that the scripts in scripts/fixtures hand to the writers.
func TestFormatsGiveTheirAxes(t *testing.T) {
	const nm, um, mm, angstrom = 1e-9, 1e-6, 1e-3, 1e-10
	axis := func(name, unit string, scale, offset float64) tiles.Axis {
		return tiles.Axis{Name: name, Unit: unit, Scale: scale, Offset: offset}
	}
	length := func(name string, scale float64) tiles.Axis { return axis(name, "m", scale, 0) }
	unknown, y, x, c := tiles.Axis{}, tiles.Axis{Name: "y"}, tiles.Axis{Name: "x"}, tiles.Axis{Name: "c"}
	omeZarr := []tiles.Axis{c, axis("y", "m", 0.5*um, 60*um), length("x", 0.5*um)}
	for location, want := range map[string][]tiles.Axis{
		"axes/stack.ome.tif":           {unknown, length("y", 0.25*um), length("x", 100*nm)},
		"axes/stack.ome.tif:0":         {axis("t", "s", 0.25, 0), length("z", 2*um), length("y", 0.25*um), length("x", 100*nm)},
		"axes/stack.ome.tif:0 1":       {axis("t", "s", 0.25, 0), length("z", 2*um), axis("y", "m", 0.5*um, 0.125*um), axis("x", "m", 200*nm, 50*nm)},
		"axes/imagej.tif":              {length("z", 50*nm), length("y", 0.25*um), axis("x", "m", 0.1*um, -0.2*um)},
		"axes/inch.tif":                {length("y", 0.2*mm), length("x", 0.1*mm)},
		"axes/none.tif":                {y, x},
		"axes/utm.tif":                 {axis("y", "m", -20, 3_999_990), axis("x", "m", 10, 500_005), c},
		"axes/points.tif":              {axis("y", "degrees_north", -0.25, 49.875), axis("x", "degrees_east", 0.5, 10.25), c},
		"axes/rotated.tif":             {y, x, c},
		"series/tiff/planar.ome.tif:0": {{Name: "z"}, c, y, x},
		"axes/v2.zarr:s0 data":         omeZarr,
		"axes/v3.zarr:s0 data":         omeZarr,
		"axes/v2.zarr:named":           {{Name: "time"}, {Name: "lat"}},
		"axes/v3.zarr:named":           {{Name: "cell"}, unknown},
		"axes/four.nc:rain":            {{Name: "member"}, {Name: "lat"}},
		"axes/four.nc:lat":             {{Name: "lat"}},
		"axes/labels.h5:a":             {unknown, {Name: "angle"}},
		"science/netcdf/cdf5.nc:b":     {{Name: "t"}, y, x},
		"axes/series.nii":              {axis("t", "s", 1.5, 0.25), length("z", 2*mm), length("y", 0.75*mm), length("x", 0.5*mm)},
		"axes/turned.map":              {length("y", 2*angstrom), length("x", angstrom), axis("z", "m", 4*angstrom, -8*angstrom)},
		"axes/images.mrcs":             {unknown, length("y", 2*angstrom), length("x", angstrom)},
		"axes/oblong.dm4":              {unknown, length("y", 2*angstrom), axis("x", "m", nm, 3*nm)},
		"axes/diffraction.dm4":         {length("", 8*nm), length("", 4*nm), axis("y", "1/m", 5e8, -1e9), axis("x", "1/m", 5e8, -1e9)},
		"axes/spectrum-image.dm4":      {axis("", "eV", 500, 50_000), length("y", 2*um), length("x", um)},
		"axes/light.dm4":               {unknown, length("x", 2*um), axis("", "m", 0.5*nm, 400*nm)},
		"axes/diffraction.ser":         {length("", 1), axis("y", "1/m", -1e8, 2e8), axis("x", "1/m", 1e8, -1e8)},
		"detectors/blo/u1.blo":         {length("", 2.5*nm), length("", 2.5*nm), length("y", 0.25*mm), length("x", 0.25*mm)},
		"detectors/seq/v5.seq":         {axis("t", "s", 0.025, 0), y, x},
		"series/eer/7-bit.eer":         {axis("t", "s", 0.375, 0), length("y", 2*angstrom), length("x", angstrom)},
		"media/i2.wav":                 {axis("t", "s", 1.0/8000, 0), c},
	} {
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*math.Abs(b) }
		got := arrayAt(t, location).Axes()
		if !slices.EqualFunc(got, want, func(a, b tiles.Axis) bool {
			return a.Name == b.Name && a.Unit == b.Unit && near(a.Scale, b.Scale) && near(a.Offset, b.Offset)
		}) {
			t.Errorf("%s has the axes %v, want %v", location, got, want)
		}
	}
}

func TestAWavelengthIsNoPixelSize(t *testing.T) {
	if size := arrayAt(t, "axes/light.dm4").Attrs().Get("pixel_size_m"); size != nil {
		t.Errorf("a line of spectra has the pixel size %v", size)
	}
}

func TestAViewHasNoAttributeThatItMadeFalse(t *testing.T) {
	for _, c := range []struct{ location, key, keeps, drops string }{
		{"axes/turned.map", "voxel_size_xyz_angstrom", ":2", "...,::2"},
		{"axes/turned.map", "origin_xyz", ":2", "1:"},
		{"axes/series.nii", "srow_x", "1", ":,1:"},
		{"axes/series.nii", "toffset", ":,1", "1:"},
		{"axes/series.nii", "pixdim", ":1", "::2"},
		{"science/fits/plain.fits:0", "NAXIS1", ":", "...,1:"},
		{"axes/oblong.dm4", "calibrations", ":1", "...,::-1"},
		{"axes/diffraction.ser", "frame_steps", "0", "...,0+1+3"},
		{"detectors/blo/u1.blo", "scan_step_nm", "...,::2", "::2"},
	} {
		for index, want := range map[string]bool{c.keeps: true, c.drops: false} {
			view, err := arrayAt(t, c.location).Slice(index)
			if err != nil {
				t.Fatal(err)
			}
			if has := view.Attrs().Get(c.key) != nil; has != want {
				t.Errorf("%s[%s] has %s: %v, want %v", c.location, index, c.key, has, want)
			}
		}
	}
}
