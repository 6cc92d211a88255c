package all

import (
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/hdf5"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/safetensors"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/zarr"
)

// ForGroups are the outputs of a group.
var ForGroups = []*outputs.ForGroup{
	zarr.OfGroup,
	hdf5.OfGroup,
	safetensors.Output,
}
