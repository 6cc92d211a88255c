// Package all lists the outputs. A new one is a folder and a line here.
package all

import (
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/csv"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/hdf5"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/imagej"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/jpeg"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/json"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/mrc"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/nifti"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/npy"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/ometiff"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/omezarr"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/png"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/raw"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/tiff"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/txt"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/wav"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/zarr"
)

// ForArrays are the outputs of an array, in the order of a listing.
var ForArrays = []*outputs.ForArray{
	npy.Output,
	raw.Output,
	tiff.Output,
	png.Output,
	mrc.Volume,
	mrc.Stack,
	nifti.Output,
	hdf5.OfArray,
	ometiff.Output,
	imagej.Output,
	wav.Output,
	zarr.OfArray,
	omezarr.Output,
	txt.Output,
	csv.Output,
	json.Output,
	jpeg.Output,
}
