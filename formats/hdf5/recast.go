package hdf5

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// recast returns what converts little-endian items as HDF5 does, or nil: numbers
// saturate, strings are cut or padded, and fields are matched by name.
func recast(to, from dtype.Type) func(ctx context.Context, dst, items []byte) error {
	isReal := func(t dtype.Type) bool {
		return t.Size <= 8 && (t.Kind == dtype.Int || t.Kind == dtype.Uint || t.Kind == dtype.Float)
	}
	switch {
	case to.Equal(from), to.Kind == dtype.Bytes && from.Kind == dtype.Bytes:
		return func(_ context.Context, dst, items []byte) error {
			clear(dst)
			copyStrided(dst, items, to.Size, from.Size, min(to.Size, from.Size))
			return nil
		}
	case to.Fields != nil && from.Fields != nil:
		return recastFields(to, from)
	case isReal(to) && (isReal(from) || from.Kind == dtype.Bool),
		to.Kind == dtype.Complex && from.Kind == dtype.Complex && max(to.Size, from.Size) <= 16:
		return func(ctx context.Context, dst, items []byte) error {
			a, err := tiles.Plain(source.Bytes("items", items), from, []int64{int64(len(items) / from.Size)})
			if err == nil {
				a, err = a.Clip(to)
			}
			if err != nil {
				return err
			}
			return source.ReadFull(ctx, a.Bytes(), dst, 0)
		}
	}
	return nil
}

func recastFields(to, from dtype.Type) func(ctx context.Context, dst, items []byte) error {
	var steps []func(ctx context.Context, dst, items []byte) error
	for _, want := range to.Fields {
		i := slices.IndexFunc(from.Fields, func(f dtype.Field) bool { return f.Name == want.Name })
		if i < 0 {
			return nil
		}
		have := from.Fields[i]
		change := recast(want.Type, have.Type)
		if change == nil || !slices.Equal(want.Shape, have.Shape) {
			return nil
		}
		haveSize, wantSize := have.Count()*have.Type.Size, want.Count()*want.Type.Size
		steps = append(steps, func(ctx context.Context, dst, items []byte) error {
			count := len(items) / from.Size
			column, changed := make([]byte, count*haveSize), make([]byte, count*wantSize)
			copyStrided(column, items[have.Offset:], haveSize, from.Size, haveSize)
			err := change(ctx, changed, column)
			copyStrided(dst[want.Offset:], changed, to.Size, wantSize, wantSize)
			return err
		})
	}
	return func(ctx context.Context, dst, items []byte) (err error) {
		clear(dst)
		for i := 0; i < len(steps) && err == nil; i++ {
			err = steps[i](ctx, dst, items)
		}
		return err
	}
}

// copyStrided copies n bytes from each step of src to each step of dst.
func copyStrided(dst, src []byte, dstStep, srcStep, n int) {
	for to, from := 0, 0; from < len(src); to, from = to+dstStep, from+srcStep {
		copy(dst[to:][:n], src[from:])
	}
}
