// Package all lists the outputs. A new one is a folder and a line here.
package all

import (
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/mrc"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/nifti"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/npy"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/png"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/raw"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/tiff"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/wav"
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
	wav.Output,
}
