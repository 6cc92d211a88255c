package ser

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// An element is the first image or spectrum, which all the others must match.
type element struct {
	header []byte
	item   dtype.Type
	shape  []int64
}

func readElement(ctx context.Context, file source.Source, at int64, kind uint32) (*element, error) {
	axes := 1
	if kind == images {
		axes = 2
	}
	header, err := source.Read(ctx, file, at, int64(axes*(calibrationSize+4)+2))
	if err != nil {
		return nil, err
	}
	layout := header[axes*calibrationSize:]
	code := binary.LittleEndian.Uint16(layout)
	e := &element{header: header, item: items[code]}
	if e.item.Size == 0 {
		return nil, source.Unsupportedf(file, "offset %d: an element has the unknown type %d", at, code)
	}
	for axis := axes - 1; axis >= 0; axis-- {
		e.shape = append(e.shape, int64(int32(binary.LittleEndian.Uint32(layout[2+4*axis:]))))
	}
	return e, nil
}

func (e *element) why() string {
	if len(e.shape) == 2 {
		return "rows stored from the bottom up"
	}
	return "spectra with a header each"
}

// calibration returns that of an axis, counted from the fastest.
func (e *element) calibration(axis int) (c calibration) {
	_, _ = binary.Decode(e.header[axis*calibrationSize:], binary.LittleEndian, &c) // The header holds it.
	return c
}

// axes returns those of the element as it is shown. The file has no units for them, but they
// are SI: a step is far below 1 in an image, in m, and far above it in a diffraction pattern, in 1/m.
func (e *element) axes() []tiles.Axis {
	if len(e.shape) == 1 {
		return []tiles.Axis{e.calibration(0).in("eV")}
	}
	var y, x tiles.Axis
	if step := math.Abs(e.calibration(0).Step); step < 1 {
		y, x = e.calibration(1).in("m"), e.calibration(0).in("m")
	} else if step > 1e3 {
		y, x = e.calibration(1).in("1/m"), e.calibration(0).in("1/m")
	}
	y.Name, x.Name = "y", "x"
	return []tiles.Axis{y.Stepped(float64(e.shape[0]-1), -1), x}
}

func (e *element) steps() (steps value.List) {
	for axis := range slices.Backward(e.shape) {
		steps = append(steps, value.Float(e.calibration(axis).Step))
	}
	return steps
}

// unpack checks an element's header and turns its rows the right way up.
func (e *element) unpack(dst, stored []byte) error {
	layout := len(e.shape) * calibrationSize
	if !bytes.Equal(stored[layout:len(e.header)], e.header[layout:]) {
		return errors.New("its type or shape is not the first element's")
	}
	rowSize := int(e.shape[len(e.shape)-1]) * e.item.Size
	for at := 0; at < len(dst); at += rowSize {
		copy(dst[at:at+rowSize], stored[len(stored)-at-rowSize:])
	}
	return nil
}
