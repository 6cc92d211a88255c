// Package tiff writes plain TIFF files, and GeoTIFFs.
package tiff

import (
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/tiffpages"
	"github.com/arrayfs/arrayfs/tiles"
)

// Output is data.tif and frames/tif/.
var Output = &outputs.ForArray{
	Extension: "tif",
	Listed: func(a outputs.Array, shape []int64) bool {
		return isPicture(shape) || isPicture(a.Data.FrameShape())
	},
	Open: func(a outputs.Array) (node.Node, error) {
		encoder, err := newEncoder(a.Data, a.Data.Shape())
		if err != nil {
			return nil, err
		}
		return a.File(a.Data, encoder), nil
	},
	Frames: func(a outputs.Array) (outputs.Frames, error) {
		if !isPicture(a.Data.FrameShape()) {
			return nil, outputs.NoPicture("a frame's TIFF", a.Data.FrameShape())
		}
		encoder, err := newEncoder(a.Data, a.Data.FrameShape())
		if err != nil {
			return nil, err
		}
		return a.Frames(a.Data, encoder), nil
	},
}

func isPicture(shape []int64) bool {
	_, ok := outputs.PictureOf(shape)
	return ok
}

// newEncoder writes files that hold shape, which is the last axes of a.
func newEncoder(a *tiles.Array, shape []int64) (encode.Encoder, error) {
	if len(shape) < 2 {
		return nil, outputs.NoPlanes("TIFF", shape)
	}
	f, axes := tiffpages.File{Type: a.Type(), Shape: shape}, a.Axes()
	if endsInSamples(a, shape) {
		axes = axes[:len(axes)-1]
	} else {
		f.Shape = append(slices.Clip(shape), 1)
	}
	y, x, samples := axes[len(axes)-2], axes[len(axes)-1], f.Shape[len(f.Shape)-1]
	f.Resolution = tiffpages.InMetres(y.Size("m"), x.Size("m"))
	f.Fields = append(geoFields(a.Attrs(), y, x), packingFields(a.Attrs(), samples)...)
	f.Colour = samples == 3 || samples == 4
	if a.Attrs().Get(geoKey) != nil { // GDAL would hide pixels by a fourth band that is called alpha.
		f.Colour = samples == 3 && a.Type().Equal(dtype.Uint8)
	}
	return tiffpages.New(f)
}

// endsInSamples reports whether the last axis holds a pixel's colours or bands, and not a row.
func endsInSamples(a *tiles.Array, shape []int64) bool {
	axes := a.Axes()
	n := len(axes)
	switch {
	case len(shape) < 3 || axes[n-1].Name == "x":
		return false
	case axes[n-3].Name == "y" && axes[n-2].Name == "x" && axes[n-1].Name == "c":
		return true
	case a.Sig() == 2 && a.DeclaresFrames():
		return false
	}
	return isPicture(shape) || a.Sig() == 3 && isPicture(a.FrameShape())
}
