// Package nifti writes NIfTI files.
package nifti

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

// Output is data.nii. NIfTI's first axis changes fastest, so the axes are reversed and the bytes are not.
var Output = &outputs.ForArray{Extension: "nii", Open: open}

// The headers are those of nifti1.h and nifti2.h, with the four bytes that say
// that no extension follows. What is left zero includes the slope and both orientations.
type (
	header1 struct {
		Size             int32
		_                [36]byte
		Dim              [8]int16
		_                [14]byte
		Datatype, Bitpix int16
		_                int16
		Pixdim           [8]float32
		VoxOffset        float32
		_                [11]byte
		Units            uint8
		_                [12]byte
		TOffset          float32
		_                [204]byte
		Magic            [4]byte
		_                [4]byte
	}
	header2 struct {
		Size             int32
		Magic            [8]byte
		Datatype, Bitpix int16
		Dim              [8]int64
		_                [24]byte
		Pixdim           [8]float64
		VoxOffset        int64
		_                [40]byte
		TOffset          float64
		_                [276]byte
		Units            int32
		_                [36]byte
		_                [4]byte
	}
)

const maxAxes = 7

// The codes of xyzt_units.
const millimetres, micrometres, seconds = 2, 3, 8

var datatypes = map[string]int16{
	"|u1": 2, "<i2": 4, "<i4": 8, "<f4": 16, "<c8": 32, "<f8": 64,
	"|i1": 256, "<u2": 512, "<u4": 768, "<i8": 1024, "<u8": 1280, "<c16": 1792,
}

func open(a outputs.Array) (node.Node, error) {
	t, shape := a.Data.Type(), a.Data.Shape()
	datatype, ok := datatypes[t.String()]
	if !ok {
		return nil, outputs.CannotHold("NIfTI", t, "as/float32/")
	}
	if len(shape) == 0 || len(shape) > maxAxes || slices.Contains(shape, 0) {
		return nil, outputs.Refuse("NIfTI holds 1 to %d axes, none empty, and not shape %v; put reshape/ or slice/ before the name", maxAxes, shape)
	}
	h := header2{
		Size: 540, Magic: [8]byte([]byte("n+2\x00\r\n\x1a\n")), VoxOffset: 544, Datatype: datatype, Bitpix: int16(8 * t.Size),
		Dim: [8]int64{int64(len(shape)), 1, 1, 1, 1, 1, 1, 1}, Pixdim: [8]float64{1, 1, 1, 1, 1, 1, 1, 1},
	}
	for i, n := range shape {
		h.Dim[len(shape)-i] = n
	}
	h.setSizes(a.Data.Axes())
	encoded, err := h.encode()
	return a.File(a.Data, encode.Prefixed(encoded)), err
}

// setSizes fills in three lengths and a time, as far as the axes are those or have no unit.
func (h *header2) setSizes(axes []tiles.Axis) {
	slices.Reverse(axes)
	axes = append(axes, make([]tiles.Axis, 4)...)
	if largest := max(axes[0].Size("m"), axes[1].Size("m"), axes[2].Size("m")); largest > 0 {
		// Many programs take every size for millimetres, so only a microscope's get another unit.
		perMetre := 1e3
		if h.Units = millimetres; largest < 1e-5 {
			h.Units, perMetre = micrometres, 1e6
		}
		for i, axis := range axes[:3] {
			if size := axis.Size("m"); size > 0 {
				h.Pixdim[1+i] = size * perMetre
			}
		}
	} else {
		for i, axis := range axes[:3] {
			h.Pixdim[1+i] = cmp.Or(axis.Size(""), 1)
		}
	}
	time := axes[3]
	if time.Size("s") > 0 {
		h.Units |= seconds
	}
	if size := cmp.Or(time.Size("s"), time.Size("")); size > 0 {
		if h.Pixdim[4] = size; time.Scale > 0 {
			h.TOffset = time.Offset
		}
	}
}

// encode prefers NIfTI-1, which more programs read.
func (h *header2) encode() ([]byte, error) {
	if slices.Max(h.Dim[:]) > math.MaxInt16 {
		return binary.Append(nil, binary.LittleEndian, h)
	}
	old := header1{
		Size: 348, Magic: [4]byte([]byte("n+1\x00")), VoxOffset: 352,
		Datatype: h.Datatype, Bitpix: h.Bitpix, Units: uint8(h.Units), TOffset: float32(h.TOffset),
	}
	for i := range h.Dim {
		old.Dim[i], old.Pixdim[i] = int16(h.Dim[i]), float32(h.Pixdim[i])
	}
	return binary.Append(nil, binary.LittleEndian, old)
}
