package shaping

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	// maxItems bounds a mask and a corrected frame, which are held in memory.
	// It is a scan or a sensor of 16,384 squared.
	maxItems = 1 << 28
	// loadStep is how many items of a mask, a dark or a gain are read at once.
	loadStep = 1 << 16
)

// sameShape reports whether an array has the shape want. Detector formats show a
// lone image as (1, H, W), so that fits (H, W) too.
func sameShape(shape, want []int64) bool {
	return slices.Equal(shape, want) || len(shape) == 3 && shape[0] == 1 && slices.Equal(shape[1:], want)
}

// eachNumber calls use with the items of a, in order.
func eachNumber(ctx context.Context, flag string, a *tiles.Array, use func(x float64)) error {
	if !slices.Contains([]dtype.Kind{dtype.Bool, dtype.Int, dtype.Uint, dtype.Float}, a.Type().Kind) {
		return fault.Usagef("%s: %s holds %s, and real numbers are needed", flag, a.Bytes().Name(), a.Type())
	}
	wide, err := a.Cast(dtype.Float64)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	items := wide.Bytes()
	for off := int64(0); off < items.Size(); off += 8 * loadStep {
		err := source.View(ctx, items, off, min(8*loadStep, items.Size()-off), func(b []byte) error {
			for ; len(b) > 0; b = b[8:] {
				use(math.Float64frombits(binary.LittleEndian.Uint64(b)))
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	return nil
}

// readMask returns which items of a are not zero.
func readMask(ctx context.Context, flag string, a *tiles.Array) ([]bool, error) {
	n := shapes.Product(a.Shape())
	if n > maxItems {
		return nil, source.Unsupportedf(a.Bytes(), "a mask of %d items is past the limit of %d", n, maxItems)
	}
	marked := make([]bool, 0, n)
	err := eachNumber(ctx, flag, a, func(x float64) { marked = append(marked, x != 0) })
	return marked, err
}

// meanFrame averages the frames of a. With no array, every pixel is absent.
func meanFrame(ctx context.Context, flag string, a *tiles.Array, frame []int64, absent float64) ([]float64, error) {
	pixels := int(shapes.Product(frame))
	if a == nil {
		return slices.Repeat([]float64{absent}, pixels), nil
	}
	shape := a.Shape()
	split := max(len(shape)-len(frame), 0)
	count := shapes.Product(shape[:split])
	if !slices.Equal(shape[split:], frame) || count == 0 {
		return nil, wrongShape(flag, a, "a frame", frame)
	}
	mean, i := make([]float64, pixels), 0
	err := eachNumber(ctx, flag, a, func(x float64) {
		mean[i] += x
		if i++; i == pixels {
			i = 0
		}
	})
	for i := range mean {
		mean[i] /= float64(count)
	}
	return mean, err
}
