package tiles

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// These arrays are large enough to be transposed through several tiles, which those of the model are not.
func TestLargeTransposes(t *testing.T) {
	rt := resources.New(resources.Options{CacheSize: 2 << 20, SpillDir: t.TempDir()})
	defer rt.Close()
	for _, typ := range []dtype.Type{dtype.Uint8, dtype.Uint16, dtype.Uint32, dtype.Uint64} {
		item := int64(typ.Size)
		shape := []int64{160/item + 3, 70, 75}
		data, strides := noise(rand.New(rand.NewPCG(1, 2)), int(shapes.Product(shape)*item)), stridesOf(shape, item)
		frames := must(Tiled(rt, Grid{
			Name: "frames", Traits: source.Traits{Decoded: "copies"}, Type: typ, Shape: shape, Tile: []int64{4, 70, 75},
			Open: func(_ context.Context, at []int64) (Tile, error) {
				return Tile{Decode: func(_ context.Context, _ int, dst []byte) error {
					copy(dst, data[4*at[0]*strides[0]:])
					return nil
				}}, nil
			},
		}))
		sources := map[string]*Array{
			"stored": must(Plain(source.Bytes("stored", data), typ, shape)), "chunks": frames, "stream": must(Plain(frames.Bytes(), typ, shape)),
		}
		for _, order := range [][]int{{2, 0, 1}, {1, 2, 0}, {0, 2, 1}, {1, 0, 2}} {
			lengths, steps := permuted([]int64{shape[0] - 1, 70, 75}, order), permuted(strides, order)
			var want []byte
			for i := range shapes.Product(lengths) {
				want = append(want, data[strides[0]+i/lengths[2]/lengths[1]*steps[0]+i/lengths[2]%lengths[1]*steps[1]+i%lengths[2]*steps[2]:][:item]...)
			}
			for name, a := range sources {
				t.Run(fmt.Sprint(name, typ, order), func(t *testing.T) {
					got := must(must(a.Slice("1:")).Transpose(rt, order)).Bytes()
					if !bytes.Equal(must(source.ReadAll(t.Context(), got, 1<<30)), want) {
						t.Error("the items are wrong")
					}
				})
			}
		}
	}
}
