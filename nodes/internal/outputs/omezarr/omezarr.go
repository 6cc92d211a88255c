// Package omezarr shows an array as a pyramid of OME-Zarr 0.4, which is stored as Zarr 2.
package omezarr

import (
	"math"
	"slices"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/chunkfiles"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/hyperstack"
	"github.com/arrayfs/arrayfs/tiles"
	"github.com/arrayfs/arrayfs/tiles/reduce"
)

// Output is data.ome.zarr/. Each level is computed from the one before, when it is read.
var Output = &outputs.ForArray{Extension: "ome.zarr", IsDir: true, Open: open}

const (
	// lastSide is the height and width at which the pyramid ends.
	lastSide = 256
	// chunkSide cuts the planes of an array that has no chunks, so that a viewer reads only what it shows.
	chunkSide = 1024
)

func open(a outputs.Array) (node.Node, error) {
	if t := a.Data.Type(); t.Kind != dtype.Int && t.Kind != dtype.Uint && t.Kind != dtype.Float || t.Size > 8 {
		return nil, outputs.CannotHold("OME-Zarr", t, "as/float32/")
	}
	s, err := hyperstack.Of("OME-Zarr", a.Data)
	if err == nil {
		s, err = s.InOrder(a.Runtime, "tczyx")
	}
	if err != nil {
		return nil, err
	}
	axes, steps := axesOf(s)
	var levels []node.Child
	var datasets value.List
	for a.Data = s.Array; ; {
		path := strconv.Itoa(len(levels))
		level, err := levelDir(a, s.Chunks())
		if err != nil {
			return nil, err
		}
		levels, datasets = append(levels, node.Ready(path, level)), append(datasets, dataset(path, steps))
		block := halving(a.Data.Shape())
		if block == nil {
			break
		}
		if a.Data, err = reduce.BinMean(a.Runtime, a.Data, block); err != nil {
			return nil, err
		}
		for i, n := range block {
			steps[i] = steps[i].Stepped(float64(n-1)/2, float64(n))
		}
	}
	multiscale := value.Object{}.With("version", value.Text("0.4")).With("axes", axes).With("datasets", datasets).With("type", value.Text("mean"))
	return &node.Fixed{Origin: a.Origin, Children: append([]node.Child{
		chunkfiles.Metadata(".zgroup", value.Object{}.With("zarr_format", value.Int(2)), a.Origin),
		chunkfiles.Metadata(".zattrs", value.Object{}.With("multiscales", value.List{multiscale}), a.Origin),
	}, levels...)}, nil
}

// halving returns the block that gives the next level, or nil after the last. A side of one pixel stays.
func halving(shape []int64) []int64 {
	y, x := shape[len(shape)-2], shape[len(shape)-1]
	if max(y, x) <= lastSide {
		return nil
	}
	return append(slices.Repeat([]int64{1}, len(shape)-2), min(y, 2), min(x, 2))
}

// axesOf describes the axes, and returns their steps in the units that it names, or else in items.
func axesOf(s hyperstack.Stack) (axes value.List, steps []tiles.Axis) {
	for _, letter := range s.Letters {
		kind, from, unit, per := "space", "m", "micrometer", 1e6
		switch letter {
		case 't':
			kind, from, unit, per = "time", "s", "second", 1
		case 'c':
			kind, per = "channel", 0
		}
		axis, step := value.Object{}.With("name", value.Text(string(letter))).With("type", value.Text(kind)), tiles.Axis{Scale: 1}
		if x := s.Axis(letter); x.Size(from)*per > 0 {
			axis, step.Scale = axis.With("unit", value.Text(unit)), math.Abs(x.Scale)*per
			if x.Scale > 0 {
				step.Offset = x.Offset * per
			}
		}
		axes, steps = append(axes, axis), append(steps, step)
	}
	return axes, steps
}

func dataset(path string, steps []tiles.Axis) value.Object {
	var scale, translation value.List
	for _, step := range steps {
		scale, translation = append(scale, value.Float(step.Scale)), append(translation, value.Float(step.Offset))
	}
	return value.Object{}.With("path", value.Text(path)).With("coordinateTransformations", value.List{
		value.Object{}.With("type", value.Text("scale")).With("scale", scale),
		value.Object{}.With("type", value.Text("translation")).With("translation", translation),
	})
}

// levelDir cuts a level into chunks no larger than itself. chunk may be nil.
func levelDir(a outputs.Array, chunk []int64) (_ node.Dir, err error) {
	shape := a.Data.Shape()
	if chunk = slices.Clone(chunk); chunk == nil {
		chunk = append(slices.Repeat([]int64{1}, len(shape)-2), chunkSide, chunkSide)
	}
	for i, n := range shape {
		chunk[i] = min(chunk[i], n)
	}
	if a.Data, err = a.Data.WithChunks(chunk); err != nil {
		return nil, err
	}
	document := value.Object{}.With("zarr_format", value.Int(2)).
		With("shape", value.Ints(shape)).With("chunks", value.Ints(chunk)).
		With("dtype", a.Data.Type().Descr()).With("order", value.Text("C")).With("fill_value", value.Int(0)).
		With("compressor", nil).With("filters", nil).With("dimension_separator", value.Text("/"))
	return chunkfiles.New(a).Nested(
		chunkfiles.Metadata(".zarray", document, a.Origin),
		chunkfiles.Metadata(".zattrs", outputs.OwnAttrs(a.Data.Attrs()), a.Origin)), nil
}
