// Package mrc writes MRC2014 files.
package mrc

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

// Volume is data.mrc and frames/mrc/.
var Volume = &outputs.ForArray{
	Extension: "mrc",
	Open:      func(a outputs.Array) (node.Node, error) { return open(a, false) },
	Frames: func(a outputs.Array) (outputs.Frames, error) {
		items, encoder, err := plan(a.Data, a.Data.FrameShape(), false)
		if err != nil {
			return nil, err
		}
		return a.Frames(items, encoder), nil
	},
}

// Stack is data.mrcs, whose sections are images of their own.
var Stack = &outputs.ForArray{Extension: "mrcs", Open: func(a outputs.Array) (node.Node, error) { return open(a, true) }}

// A header is the 1,024 bytes before the items (ccpem.ac.uk/mrc_format/mrc2014.php).
// N, Start and Map are of columns, rows and sections. The other triples are x, y, z.
type header struct {
	N                  [3]int32
	Mode               int32
	Start, M           [3]int32
	CellA, CellB       [3]float32 // in ångströms, and in degrees
	Map                [3]int32
	DMin, DMax, DMean  float32
	SpaceGroup, NSymBt int32
	_                  [12]byte
	Version            int32
	_                  [84]byte
	Origin             [3]float32
	Magic, Stamp       [4]byte
	RMS                float32
	_                  [804]byte // no labels
}

var modes = map[string]int32{"|i1": 0, "<i2": 1, "<f4": 2, "<c8": 4, "<u2": 6, "<f2": 12}

func open(a outputs.Array, isStack bool) (node.Node, error) {
	items, encoder, err := plan(a.Data, a.Data.Shape(), isStack)
	if err != nil {
		return nil, err
	}
	return a.File(items, encoder), nil
}

// plan returns the items of files that hold shape, which is the last axes of a, and their encoder.
func plan(a *tiles.Array, shape []int64, isStack bool) (items *tiles.Array, _ encode.Encoder, err error) {
	if items = a; a.Type().Equal(dtype.Uint8) { // MRC's bytes have a sign.
		if items, err = a.Cast(dtype.Uint16); err != nil {
			return nil, nil, err
		}
	}
	mode, ok := modes[items.Type().String()]
	if !ok && a.Type().Kind == dtype.Complex {
		return nil, nil, outputs.CannotHold("MRC", a.Type(), "as/complex64/")
	} else if !ok {
		return nil, nil, outputs.CannotHold("MRC", a.Type(), "as/float32/")
	}
	n := len(shape)
	if n < 2 || slices.Contains(shape, 0) || max(shape[n-1], shape[n-2], shapes.Product(shape[:n-2])) > math.MaxInt32 {
		return nil, nil, outputs.NoPlanes("MRC", shape)
	}
	h := header{
		N:    [3]int32{int32(shape[n-1]), int32(shape[n-2]), int32(shapes.Product(shape[:n-2]))},
		Mode: mode, CellB: [3]float32{90, 90, 90}, Map: [3]int32{1, 2, 3},
		DMin: 0, DMax: -1, DMean: -2, RMS: -1, // This order marks them as unknown.
		Version: 20141, Magic: [4]byte([]byte("MAP ")), Stamp: [4]byte{0x44, 0x44},
	}
	if h.M = h.N; isStack || n == 2 {
		h.M[2] = 1
	} else {
		h.SpaceGroup, h.Map = 1, axisMap(a)
		for i, mapped := range h.Map {
			h.M[mapped-1] = h.N[i]
		}
	}
	axes := a.Axes()
	for i := range min(n, 3) {
		axis, k := axes[len(axes)-1-i], h.Map[i]-1
		if int64(h.N[i]) != shape[n-1-i] { // Sections that mix axes are not evenly spaced.
			continue
		}
		const angstroms = 1e10
		h.CellA[k] = float32(axis.Size("m") * angstroms * float64(h.M[k]))
		if axis.Unit == "m" && axis.Scale > 0 {
			h.Origin[k] = float32(axis.Offset * angstroms)
		}
	}
	encoded, err := binary.Append(nil, binary.LittleEndian, h)
	return items, encode.Prefixed(encoded), err
}

// axisMap returns the source's own map while the last three axes lie as it says. Any
// other order is the user's, who wants it in programs that ignore the map too.
func axisMap(a *tiles.Array) (order [3]int32) {
	axes, plain := a.Axes(), [3]int32{1, 2, 3}
	stored, _ := value.Lengths(a.Attrs().Get("axis_map"))
	if !slices.Equal(slices.Sorted(slices.Values(stored)), []int64{1, 2, 3}) {
		return plain
	}
	for i, k := range stored {
		if order[i] = int32(k); axes[len(axes)-1-i].Name != "xyz"[k-1:k] {
			return plain
		}
	}
	return order
}
