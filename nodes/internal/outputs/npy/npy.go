// Package npy writes NumPy's own files.
package npy

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// Output is data.npy and frames/npy/.
var Output = &outputs.ForArray{
	Extension: "npy",
	Listed:    outputs.Always,
	Open: func(a outputs.Array) (node.Node, error) {
		return a.File(a.InFileOrder(), New(a.FileType(), a.Data.Shape())), nil
	},
	Frames: func(a outputs.Array) (outputs.Frames, error) {
		return a.Frames(a.InFileOrder(), New(a.FileType(), a.Data.FrameShape())), nil
	},
}

// New writes format 1.0, or 2.0 where the header is too long for that.
func New(t dtype.Type, shape []int64) encode.Encoder {
	const alignment = 64
	text := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }", t.Literal(), pyliteral.Tuple(shape))
	version, lengthSize := byte(1), 2
	if len(text)+alignment > math.MaxUint16 {
		version, lengthSize = 2, 4
	}
	header := append([]byte("\x93NUMPY"), version, 0)
	start := len(header) + lengthSize
	text += strings.Repeat(" ", -(start+len(text)+1)&(alignment-1)) + "\n"
	header = binary.LittleEndian.AppendUint32(header, uint32(len(text)))[:start]
	return encode.Prefixed(append(header, text...))
}
