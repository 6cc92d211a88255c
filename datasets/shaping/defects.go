package shaping

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/tiles"
)

// maxDefectAxes bounds the axes of a frame with excluded pixels, each of which
// triples a pixel's neighbours.
const maxDefectAxes = 3

// defects lists a frame's excluded pixels and the good neighbours of each, all
// by their place in C order.
type defects struct {
	pixels     []int32 // ascending
	ends       []int   // of each pixel's share of neighbours
	neighbours []int32
	reach      int64 // no neighbour lies further from its pixel
	// fill, if set, is what every pixel becomes. No neighbours are listed then.
	fill *float64
}

func (d *defects) neighboursOf(i int) []int32 {
	if i == 0 {
		return d.neighbours[:d.ends[0]]
	}
	return d.neighbours[d.ends[i-1]:d.ends[i]]
}

func findDefects(ctx context.Context, mask *tiles.Array, frame []int64, fill *float64) (d defects, err error) {
	const flag = "--excluded-pixels"
	if !sameShape(mask.Shape(), frame) {
		return d, wrongShape(flag, mask, "a frame", frame)
	}
	if d.fill = fill; fill == nil && len(frame) > maxDefectAxes {
		return d, fault.Usagef("%s needs frames of at most %d axes, not %s; set them with --sig-dims", flag, maxDefectAxes, pyliteral.Tuple(frame))
	}
	excluded, err := readMask(ctx, flag, mask)
	if err != nil {
		return d, err
	}
	for pixel, bad := range excluded {
		if !bad {
			continue
		}
		if fill != nil {
			d.pixels = append(d.pixels, int32(pixel))
			continue
		}
		at, before := shapes.Position(int64(pixel), frame), len(d.neighbours)
		around(at, frame, 0, func(neighbour int64) {
			if !excluded[neighbour] {
				d.neighbours = append(d.neighbours, int32(neighbour))
				d.reach = max(d.reach, neighbour-int64(pixel), int64(pixel)-neighbour)
			}
		})
		if len(d.neighbours) == before {
			return d, fault.Usagef("%s: %s excludes pixel %s and all its neighbours, so no mean can replace it; give such pixels a value with --excluded-value, or check that a true item marks a bad pixel",
				flag, mask.Bytes().Name(), pyliteral.Tuple(at))
		}
		d.pixels, d.ends = append(d.pixels, int32(pixel)), append(d.ends, len(d.neighbours))
	}
	return d, nil
}

// around visits the pixels within one step of at along every axis, itself too.
// outer is their place along the axes that came before.
func around(at, shape []int64, outer int64, visit func(pixel int64)) {
	if len(at) == 0 {
		visit(outer)
		return
	}
	for i := max(at[0]-1, 0); i < min(at[0]+2, shape[0]); i++ {
		around(at[1:], shape[1:], outer*shape[0]+i, visit)
	}
}
