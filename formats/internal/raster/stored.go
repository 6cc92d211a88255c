package raster

import (
	"math"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Stored returns the array that src holds, uncompressed and in C order, from
// off. It refuses one that is cut short.
func Stored(src source.Source, off int64, t dtype.Type, shape []int64) (*tiles.Array, error) {
	size, ok := shapes.ProductUpTo(math.MaxInt64, append([]int64{int64(t.Size)}, shape...)...)
	if !ok || size == 0 {
		return nil, fault.Damagedf("%s: the header gives the impossible shape %d", src.Name(), shape)
	}
	if err := source.CheckRange(src, off, size); err != nil {
		return nil, err
	}
	return tiles.Plain(source.Section(src, off, size), t, shape)
}
