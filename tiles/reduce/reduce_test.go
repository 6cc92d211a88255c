package reduce

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(a *tiles.Array) []byte {
	return must(source.ReadAll(context.Background(), a.Bytes(), math.MaxInt64))
}

func floats(a *tiles.Array) []float64 {
	values := make([]float64, shapes.Product(a.Shape()))
	must(binary.Decode(read(must(a.Cast(dtype.Float64))), binary.LittleEndian, values))
	return values
}

func arrayOf(values []float64, t dtype.Type, shape []int64) *tiles.Array {
	data := must(binary.Append(nil, binary.LittleEndian, values))
	typed := read(must(must(tiles.Plain(source.Bytes("values", data), dtype.Float64, shape)).Cast(t)))
	return must(tiles.Plain(source.Bytes("values", typed), t, shape))
}

// chunked returns a as an array of decoded chunks, and calls decoded for each that is made.
func chunked(rt *resources.Runtime, a *tiles.Array, chunk []int64, decoded func(context.Context) error) *tiles.Array {
	return must(tiles.Computed(rt, tiles.Computation{
		From: a, Why: "chunks", Type: a.Type(), Shape: a.Shape(), Tiles: tiles.Lattice{Lengths: chunk, Skip: make([]int64, len(chunk))},
		Fill: func(ctx context.Context, tile tiles.Target) error {
			var items []byte
			err := a.Scan(ctx, tile.Box, 1, func(b []byte) error {
				items = append(items, b...)
				return nil
			})
			if tile.Put(tile.Box, items); decoded != nil && err == nil {
				err = decoded(ctx)
			}
			return err
		},
	}, nil))
}

// shrinkPlans makes small arrays take the paths of large ones.
func shrinkPlans(t *rapid.T) (restore func()) {
	saved := []int64{pieceItems, blockItems, maxCellItems, maxRowItems, tileItems, tileInput, runItems, runDepth}
	limits := []*int64{&pieceItems, &blockItems, &maxCellItems, &maxRowItems, &tileItems, &tileInput, &runItems, &runDepth}
	for _, limit := range limits {
		*limit = rapid.SampledFrom([]int64{1, 3, 20, 200, *limit}).Draw(t, "limit")
	}
	return func() {
		for i, limit := range limits {
			*limit = saved[i]
		}
	}
}

// naive folds each bin of the values one item at a time.
func naive(values []float64, shape, block []int64, name string) []float64 {
	out := slices.Clone(shape)
	for i := range out {
		out[i] /= block[i]
	}
	bins := make([][]float64, shapes.Product(out))
next:
	for flat, v := range values {
		var bin int64
		for i, at := range shapes.Position(int64(flat), shape) {
			if at/block[i] >= out[i] {
				continue next
			}
			bin = bin*out[i] + at/block[i]
		}
		bins[bin] = append(bins[bin], v)
	}
	results := make([]float64, len(bins))
	for i, bin := range bins {
		for _, v := range bin {
			results[i] += v
		}
		switch name {
		case "min":
			results[i] = slices.Min(bin)
		case "max":
			results[i] = slices.Max(bin)
		case "mean", "bin mean":
			results[i] /= float64(len(bin))
		}
	}
	return results
}

func drawArray(t *rapid.T, rt *resources.Runtime, random *rand.Rand) *tiles.Array {
	typ := must(dtype.Parse(rapid.SampledFrom(strings.Fields("bool u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8")).Draw(t, "type")))
	dims := rapid.IntRange(1, 4).Draw(t, "dims")
	most := []int64{0, 700, 150, 20, 9}[dims]
	shape := rapid.SliceOfN(rapid.Int64Range(1, most), dims, dims).Draw(t, "shape")
	values := make([]float64, shapes.Product(shape))
	for i := range values { // Whole numbers add up exactly in any order.
		if values[i] = float64(random.IntN(250) - 100); typ.Kind == dtype.Float && random.IntN(3000) == 0 {
			values[i] = math.NaN()
		}
	}
	a := arrayOf(values, typ, shape)
	if rapid.Bool().Draw(t, "chunked") {
		a = chunked(rt, a, rapid.SliceOfN(rapid.Int64Range(2, most), dims, dims).Draw(t, "chunk"), nil)
	}
	for range rapid.IntRange(0, 2).Draw(t, "views") {
		switch rapid.IntRange(0, 2).Draw(t, "view") {
		case 0:
			var indexes []string
			for _, n := range a.Shape() {
				from := random.Int64N(n)
				indexes = append(indexes, []string{":", fmt.Sprint(from, ":"), fmt.Sprint(from, "::-2"), fmt.Sprint(from, "+0+", n-1)}[random.IntN(4)])
			}
			a = must(a.Slice(strings.Join(indexes, ",")))
		case 1:
			a = must(a.Transpose(rt, random.Perm(dims)))
		default:
			turned := slices.Clone(a.Shape())
			slices.Reverse(turned)
			a = must(a.Reshape(turned))
		}
	}
	return a
}

func TestReductionsAgreeWithAModel(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		defer shrinkPlans(t)()
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		rt := resources.New(resources.Options{CacheSize: rapid.SampledFrom([]int64{64 << 10, 1 << 30}).Draw(t, "budget"), SpillDir: dir})
		defer rt.Close()
		a := drawArray(t, rt, random)
		name := rapid.SampledFrom([]string{"sum", "mean", "min", "max", "bin", "bin mean"}).Draw(t, "operation")
		block, axes, shape := slices.Repeat([]int64{1}, len(a.Shape())), []int{}, []int64{}
		for i, n := range a.Shape() {
			switch {
			case strings.HasPrefix(name, "bin"):
				block[i] = rapid.Int64Range(1, n).Draw(t, "bin")
				shape = append(shape, n/block[i])
			case rapid.Bool().Draw(t, "reduced"):
				block[i], axes = n, append(axes, i)
			default:
				shape = append(shape, n)
			}
		}
		var got *tiles.Array
		switch name {
		case "bin":
			got = must(Bin(rt, a, block))
		case "bin mean":
			got = must(BinMean(rt, a, block))
		default:
			reducers := map[string]func(*resources.Runtime, *tiles.Array, []int) (*tiles.Array, error){"sum": Sum, "mean": Mean, "min": Min, "max": Max}
			got = must(reducers[name](rt, a, axes))
		}
		want := naive(floats(a), a.Shape(), block, name)
		for i := range want {
			if got.Type().Kind != dtype.Float {
				want[i] = math.RoundToEven(want[i])
			}
		}
		want = floats(arrayOf(want, got.Type(), shape))
		if !slices.Equal(got.Shape(), shape) || !slices.EqualFunc(floats(got), want, func(x, y float64) bool { return x == y || x != x && y != y }) {
			t.Fatalf("%s of %v by %v: got %v of shape %v, want %v", name, a.Shape(), block, floats(got), got.Shape(), want)
		}
	})
}

func TestFloatSumsDependOnNeitherCoresNorCache(t *testing.T) {
	defer func(cores int, piece, run int64) { workers.Cores, pieceItems, runItems = cores, piece, run }(workers.Cores, pieceItems, runItems)
	pieceItems, runItems = 300, 1000
	random, shape := rand.New(rand.NewPCG(1, 2)), []int64{400, 5, 140}
	values := make([]float64, shapes.Product(shape))
	for i := range values {
		values[i] = math.Exp(8 * random.NormFloat64())
	}
	a := arrayOf(values, dtype.Float64, shape)
	for _, axes := range [][]int{{0}, {0, 2}, {0, 1, 2}} {
		var first []byte
		for i, cores := range []int{1, 2, 7} {
			workers.Cores = cores
			rt := resources.New(resources.Options{CacheSize: 256 << 10 << (5 * i), SpillDir: t.TempDir()})
			sums := read(must(Sum(rt, chunked(rt, a, []int64{3, 2, 140}, nil), axes)))
			if rt.Close(); i == 0 {
				first = sums
			} else if !bytes.Equal(sums, first) {
				t.Errorf("the sums over %v differ on %d cores", axes, cores)
			}
		}
	}
}

func TestEachChunkOfALargeArrayIsDecodedOnce(t *testing.T) {
	shape, chunk := []int64{80, 512, 1024}, []int64{4, 256, 256}
	zeros := must(tiles.Plain(source.Zeros(shapes.Product(shape)), dtype.Uint8, shape))
	for name, view := range map[string]func(*resources.Runtime, *tiles.Array) (*tiles.Array, error){
		"max over frames":   func(rt *resources.Runtime, a *tiles.Array) (*tiles.Array, error) { return Max(rt, a, []int{0}) },
		"sum within frames": func(rt *resources.Runtime, a *tiles.Array) (*tiles.Array, error) { return Sum(rt, a, []int{1, 2}) },
		"bins": func(rt *resources.Runtime, a *tiles.Array) (*tiles.Array, error) {
			return Bin(rt, a, []int64{1, 16, 16})
		},
		"max of a slice": func(rt *resources.Runtime, a *tiles.Array) (*tiles.Array, error) {
			return Max(rt, must(a.Slice("1:,10:,::-1")), []int{0})
		},
		"transpose": func(rt *resources.Runtime, a *tiles.Array) (*tiles.Array, error) {
			return a.Transpose(rt, []int{2, 0, 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			rt := resources.New(resources.Options{CacheSize: 4 << 20, SpillDir: t.TempDir()})
			defer rt.Close()
			if name == "transpose" && rt.Cache.SpillRoom() < 2*zeros.Bytes().Size() {
				t.Skip("the temporary directory has no room for a spill file")
			}
			var decodes atomic.Int64
			result := must(view(rt, chunked(rt, zeros, chunk, func(context.Context) error { decodes.Add(1); return nil }))).Bytes()
			for off := int64(0); off < result.Size(); off += 1 << 20 {
				must(source.Read(t.Context(), result, off, min(1<<20, result.Size()-off)))
			}
			if want := shapes.Product(shapes.Grid(shape, chunk)); decodes.Load() != want {
				t.Errorf("%d decodes of %d chunks", decodes.Load(), want)
			}
		})
	}
}

func TestAReductionShowsItselfAndStopsWithItsReader(t *testing.T) {
	rt := resources.New(resources.Options{})
	shape := []int64{1 << 20, 256, 256}
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	var decodes atomic.Int64
	a := chunked(rt, must(tiles.Plain(source.Zeros(shapes.Product(shape)), dtype.Uint8, shape)), []int64{1, 256, 128}, func(context.Context) error {
		if decodes.Add(1) == 1000 {
			if tasks := rt.Tasks.Running(); len(tasks) != 1 || tasks[0].Done == 0 || tasks[0].Total != shapes.Product(shape) {
				t.Errorf("the running tasks are %v", tasks)
			}
			leave()
		}
		return nil
	})
	sum := must(Sum(rt, a, []int{0})).Bytes()
	if _, err := source.Read(ctx, sum, 0, sum.Size()); !errors.Is(err, context.Canceled) {
		t.Errorf("the read ended with %v", err)
	}
	if tasks := rt.Tasks.Running(); len(tasks) > 0 {
		t.Errorf("%v is still running", tasks)
	}
	rt.Close()
}

func TestDamageFailsAReduction(t *testing.T) {
	rt := resources.New(resources.Options{})
	defer rt.Close()
	shape, damage := []int64{400, 256, 256}, errors.New("a bad chunk")
	var decodes atomic.Int64
	a := chunked(rt, must(tiles.Plain(source.Zeros(shapes.Product(shape)), dtype.Uint8, shape)), []int64{1, 256, 256}, func(context.Context) error {
		if decodes.Add(1) == 100 {
			return damage
		}
		return nil
	})
	if _, err := source.Read(t.Context(), must(Max(rt, a, []int{0})).Bytes(), 0, 1); !errors.Is(err, damage) {
		t.Errorf("the read ended with %v", err)
	}
}
