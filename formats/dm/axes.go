package dm

import (
	"slices"

	"github.com/arrayfs/arrayfs/formats/internal/dmtags"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// axesOf returns an image's axes in C order. Plug-ins leave out the calibrations of the slowest ones.
func axesOf(image *dmtags.Tag, rank int) []tiles.Axis {
	calibrations, axes := image.Find("ImageData", "Calibrations", "Dimension").Children, make([]tiles.Axis, rank)
	spectral, names := spectralAxis(image, rank), []string{"x", "y", "z"}
	for i := range axes {
		if i < len(calibrations) {
			axes[i] = calibrated(&calibrations[i])
		}
		switch _, unit := tiles.Convert(1, axes[i].Unit); {
		case i == spectral || unit == "eV":
		case unit == "s" && !slices.ContainsFunc(axes, func(x tiles.Axis) bool { return x.Name == "t" }):
			axes[i].Name = "t"
		case len(names) > 1 || len(names) == 1 && rank == 3 && unit == "m":
			axes[i].Name, names = names[0], names[1:]
		}
	}
	slices.Reverse(axes)
	return axes
}

// calibrated reads a scale, a unit, and an origin, which is the index at which the axis is 0.
func calibrated(calibration *dmtags.Tag) tiles.Axis {
	scale, _ := calibration.Find("Scale").Number()
	origin, _ := calibration.Find("Origin").Number()
	unit, _ := calibration.Find("Units").Value().(value.Text)
	switch unit {
	case "":
		if scale == 1 {
			return tiles.Axis{}
		}
	case "A":
		unit = "Å"
	case "1/A":
		unit = "1/Å"
	}
	return tiles.Axis{Unit: string(unit), Scale: scale, Offset: -origin * scale}
}

// spectralAxis returns the axis of a spectrum's channels, counted from the fastest, or -1.
// Its unit does not show it: a wavelength is a length.
func spectralAxis(image *dmtags.Tag, rank int) int {
	format, _ := image.Find("ImageTags", "Meta Data", "Format").Value().(value.Text)
	spectra := format == "Spectrum" || format == "Spectrum image" || len(image.Find("ImageTags", "spim").Children) > 0
	switch {
	case rank == 1 || spectra && rank == 2:
		return 0
	case spectra:
		return rank - 1
	}
	return -1
}
