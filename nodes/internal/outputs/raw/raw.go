// Package raw writes an array's items and nothing else.
package raw

import (
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// Output is data.raw and frames/raw/.
var Output = &outputs.ForArray{
	Extension: "raw",
	Listed:    outputs.Always,
	Open:      func(a outputs.Array) (node.Node, error) { return a.File(a.InFileOrder(), encode.Raw), nil },
	Frames:    func(a outputs.Array) (outputs.Frames, error) { return a.Frames(a.InFileOrder(), encode.Raw), nil },
}
