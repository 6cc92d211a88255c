package tiles

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func newRuntime(t testing.TB, budget int64) *resources.Runtime {
	rt := resources.New(resources.Options{CacheSize: budget, SpillDir: t.TempDir()})
	t.Cleanup(rt.Close)
	return rt
}

// decoding returns an array of bytes whose tiles come from decode.
func decoding(rt *resources.Runtime, g Grid, decode func(at []int64, block int, dst []byte) error) *Array {
	g.Name, g.Type, g.Chunks = "test", dtype.Uint8, g.Tile
	g.Open = func(_ context.Context, at []int64) (Tile, error) {
		return Tile{Decode: func(_ context.Context, block int, dst []byte) error { return decode(at, block, dst) }}, nil
	}
	return must(Tiled(rt, g))
}

func counting(rt *resources.Runtime, g Grid) (*Array, *atomic.Int64) {
	decodes := new(atomic.Int64)
	return decoding(rt, g, func(_ []int64, _ int, dst []byte) error {
		decodes.Add(1)
		clear(dst)
		return nil
	}), decodes
}

func readAll(ctx context.Context, src source.Source) ([]byte, error) {
	return source.Read(ctx, src, 0, src.Size())
}

func scan(ctx context.Context, src source.Source, step int64) {
	for off := int64(0); off < src.Size(); off += step {
		must(0, source.View(ctx, src, off, min(step, src.Size()-off), func([]byte) error { return nil }))
	}
}

func TestOnlyNeededBlocksAreDecoded(t *testing.T) {
	for text, want := range map[string]int64{"0,0": 1, "3:5,3:5": 4, "::500,7": 2, "1+2+3,999": 1, "5:5": 0, "0,:16:8": 2} {
		a, decodes := counting(newRuntime(t, 1<<20), Grid{Shape: []int64{1000, 1000}, Tile: []int64{100, 100}, Block: []int64{4, 4}})
		if must(readAll(t.Context(), must(a.Slice(text)).Bytes())); decodes.Load() != want {
			t.Errorf("slice %s decoded %d blocks, want %d", text, decodes.Load(), want)
		}
	}
}

func TestConcurrentReadersShareOneDecode(t *testing.T) {
	a, decodes := counting(newRuntime(t, 64<<20), Grid{Shape: []int64{64, 64, 64}, Tile: []int64{16, 16, 16}})
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() { scan(t.Context(), a.Bytes(), 5000) })
	}
	if readers.Wait(); decodes.Load() != 64 {
		t.Errorf("64 tiles took %d decodes", decodes.Load())
	}
}

func TestReadingInOrderDecodesEachTileAboutOnce(t *testing.T) {
	const tiles, row = 4 * 8 * 8, 64 * 256 * 256
	for _, budget := range []int64{row / 8, row, 5 * row / 2, 7 * row / 2, 8 * row} {
		rt := newRuntime(t, budget)
		a, decodes := counting(rt, Grid{Shape: []int64{256, 256, 256}, Tile: []int64{64, 32, 32}})
		scan(t.Context(), a.Bytes(), 128<<10)
		if stats := rt.Cache.Stats(); decodes.Load() > tiles*11/10 || stats.Used > budget || (stats.Spilled > 0) != (budget < 3*row) {
			t.Errorf("%d tiles took %d decodes, with %+v", tiles, decodes.Load(), stats)
		}
	}
}

func TestALongScanLeavesTheCacheToOthers(t *testing.T) {
	rt := newRuntime(t, 1<<30)
	a, _ := counting(rt, Grid{Shape: []int64{512, 512, 512}, Tile: []int64{4, 256, 256}})
	scan(t.Context(), a.Bytes(), 1<<20)
	rt.Workers.Close() // A load that comes late holds its block until it ends.
	if used := rt.Cache.Stats().Used; used > 2*readahead.Disorder {
		t.Errorf("the scan left %d bytes", used)
	}
}

func TestFramesReadInOrderAreDecodedAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, decodes := counting(newRuntime(t, 1<<20), Grid{Shape: []int64{100, 50}, Tile: []int64{1, 50}})
		for i := range int64(3) {
			must(readAll(t.Context(), a.Frame(i)))
		}
		if synctest.Wait(); decodes.Load() < 6 {
			t.Errorf("after 3 frames were read, %d are decoded", decodes.Load())
		}
	})
}

func TestALoadThatItsReaderHasPassedLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const frame, slow = 1 << 20, 5
		rt, resume := newRuntime(t, 1<<30), make(chan struct{})
		a := decoding(rt, Grid{Shape: []int64{100, frame}, Tile: []int64{1, frame}}, func(at []int64, _ int, _ []byte) error {
			if at[0] == slow {
				<-resume
			}
			return nil
		})
		for i := range int64(50) {
			if i != slow {
				must(readAll(t.Context(), a.Frame(i)))
			}
			synctest.Wait()
		}
		close(resume)
		if synctest.Wait(); rt.Cache.Has(a.Bytes().(*readAhead).store.key(slow, 0)) {
			t.Error("its block stays in the cache")
		}
	})
}

func TestReadAheadFollowsReaders(t *testing.T) {
	const frame = 1 << 20
	for name, test := range map[string]struct {
		reads   []float64 // offsets, in frames, of reads of a quarter frame
		reaches float64
	}{
		"one read":            {[]float64{7}, 0},
		"one frame":           {[]float64{7, 7.25, 7.5, 7.75}, 8},
		"frames at random":    {[]float64{7, 50, 20, 3}, 0},
		"on into the next":    {[]float64{7, 7.25, 7.5, 7.75, 8}, 13.25},
		"slightly disordered": {[]float64{7, 7.5, 7.25, 8, 7.75}, 13.25},
		"among other readers": {[]float64{7, 1, 7.25, 3, 7.5, 5, 7.75, 90, 8}, 13.25},
	} {
		a, _ := counting(newRuntime(t, 1<<30), Grid{Shape: []int64{100, frame}, Tile: []int64{1, frame}})
		var reaches int64
		for _, at := range test.reads {
			if ahead := a.Bytes().(*readAhead).follow(int64(at*frame), frame/4).Ahead; ahead.Len() > 0 {
				reaches = max(reaches, ahead.To)
			}
		}
		if reaches != int64(test.reaches*frame) {
			t.Errorf("%s: loads up to frame %g, want %g", name, float64(reaches)/frame, test.reaches)
		}
	}
}

func TestNestedArraysNeverWaitForAWorker(t *testing.T) {
	rt, grid := newRuntime(t, 32<<10), Grid{Shape: []int64{64, 1024}, Tile: []int64{1, 1024}}
	a := decoding(rt, grid, func(at []int64, _ int, dst []byte) error {
		copy(dst, bytes.Repeat([]byte{byte(at[0])}, len(dst)))
		return nil
	})
	want := must(readAll(t.Context(), a.Bytes()))
	for range 5 {
		inner := a
		a = decoding(rt, grid, func(at []int64, _ int, dst []byte) error {
			return source.ReadFull(t.Context(), inner.Frame(at[0]), dst, 0)
		})
	}
	if !bytes.Equal(must(readAll(t.Context(), a.Bytes())), want) {
		t.Error("wrong bytes")
	}
}

func TestOnlyReadsThatNeedABadTileFail(t *testing.T) {
	a := decoding(newRuntime(t, 1<<20), Grid{Shape: []int64{6, 4}, Tile: []int64{1, 4}}, func(at []int64, _ int, _ []byte) error {
		switch at[0] {
		case 1:
			return fault.Damagedf("bad checksum")
		case 3:
			panic("a bug in a decoder")
		}
		return nil
	})
	flat := must(a.Reshape([]int64{-1}))
	for view, want := range map[*Array]error{
		must(a.Slice("::2")): nil, must(flat.Slice("::8")): nil, must(a.Slice("1")): fault.ErrDamaged, must(a.Slice("2:4,0")): fault.ErrPanic,
	} {
		if _, err := readAll(t.Context(), view.Bytes()); !errors.Is(err, want) {
			t.Errorf("view of shape %v: error %v, want %v", view.Shape(), err, want)
		}
	}
}

func TestACutArrayFailsOnlyPastTheCut(t *testing.T) {
	a := must(Plain(source.Bytes("cut", make([]byte, 50)), dtype.Uint16.WithOrder(true), []int64{4, 10}))
	for text, want := range map[string]error{":2": nil, ":3,:5": nil, "2": fault.ErrDamaged, ":,0": fault.ErrDamaged} {
		if _, err := readAll(t.Context(), must(a.Slice(text)).Bytes()); !errors.Is(err, want) {
			t.Errorf("slice %s: error %v, want %v", text, err, want)
		}
	}
}

func TestLongRunsAreLent(t *testing.T) {
	data := make([]byte, 8*4*4096)
	plain := must(Plain(source.Bytes("plain", data), dtype.Uint8, []int64{8, 4, 4096}))
	stored := must(Tiled(newRuntime(t, 1<<20), Grid{
		Type: dtype.Uint8, Shape: plain.Shape(), Tile: []int64{2, 4, 4096},
		Open: func(_ context.Context, at []int64) (Tile, error) {
			return Tile{Stored: source.Section(plain.Bytes(), at[0]*2*4*4096, 2*4*4096)}, nil
		},
	}))
	for _, a := range []*Array{plain, stored} {
		for _, text := range []string{":", "2:5", "::-2", "3+1+4", ":,1:3", ":,::-1,100:"} {
			src := must(a.Slice(text)).Bytes()
			loan := source.NewLoan(int(src.Size()), nil)
			must(0, loan.Borrow(t.Context(), src, 0, src.Size()))
			for i := range data {
				data[i]++
			}
			if bytes.Count(slices.Concat(loan.Slices()...), data[:1]) != int(src.Size()) || source.TraitsOf(src).Decoded != "" {
				t.Errorf("slice %s was copied", text)
			}
			loan.Release()
		}
	}
}

func TestLargeTranspositionsGoThroughTiles(t *testing.T) {
	data := noise(rand.New(rand.NewPCG(1, 2)), 2*70*45*130)
	for _, order := range [][]int{{2, 1, 0}, {2, 0, 1}} {
		for _, text := range []string{":", "::-1,1:,::-1"} {
			view := func(rt *resources.Runtime) *Array {
				shape, strides := permuted([]int64{70, 45, 130}, order), permuted([]int64{2 * 45 * 130, 2 * 130, 2}, order)
				return must(must(Strided(rt, source.Bytes("data", data), dtype.Uint16, shape, strides, 0)).Slice(text))
			}
			tiled, direct := view(newRuntime(t, 1<<30)), view(nil)
			if tiled.selection.transposed == nil || !bytes.Equal(must(readAll(t.Context(), tiled.Bytes())), must(readAll(t.Context(), direct.Bytes()))) {
				t.Errorf("order %v, slice %s: not tiled, or wrong bytes", order, text)
			}
		}
	}
}

func TestImpossibleArraysAreRefused(t *testing.T) {
	rt, src := newRuntime(t, 1<<20), source.Bytes("empty", nil)
	second := func(_ *Array, err error) error { return err }
	tiled := func(shape, tile []int64) error {
		return second(Tiled(rt, Grid{Type: dtype.Uint8, Shape: shape, Tile: tile}))
	}
	huge, _ := counting(rt, Grid{Shape: []int64{1}, Tile: []int64{MaxTileSize + 1}})
	for name, test := range map[string]struct{ got, want error }{
		"too many axes":       {second(Plain(src, dtype.Uint8, make([]int64, MaxDims+1))), fault.ErrUnsupported},
		"too many bytes":      {second(Plain(src, dtype.Uint16, []int64{1 << 32, 0, 1 << 32})), fault.ErrUnsupported},
		"too many once cast":  {second(must(Plain(src, dtype.Uint8, []int64{maxSize})).Cast(dtype.Float64)), fault.ErrUnsupported},
		"negative length":     {second(Plain(src, dtype.Uint8, []int64{-1})), fault.ErrDamaged},
		"before the start":    {second(Strided(rt, src, dtype.Uint8, []int64{3}, []int64{-1}, 1)), fault.ErrDamaged},
		"overflowing strides": {second(Strided(rt, src, dtype.Uint8, []int64{5}, []int64{1 << 62}, 0)), fault.ErrDamaged},
		"empty tiles":         {tiled([]int64{4}, []int64{0}), fault.ErrDamaged},
		"tiles of other rank": {tiled([]int64{4}, []int64{2, 2}), fault.ErrDamaged},
		"an empty array":      {tiled([]int64{0}, []int64{0}), nil},
		"a huge tile":         {source.ReadFull(t.Context(), huge.Bytes(), make([]byte, 1), 0), fault.ErrUnsupported},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("%s: error %v, want %v", name, test.got, test.want)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	shape := []int64{256, 512, 1024}
	plain := source.Bytes("plain", bytes.Repeat([]byte{1}, int(shapes.Product(shape))))
	for name, open := range map[string]func(rt *resources.Runtime) *Array{
		"whole frames": func(rt *resources.Runtime) *Array {
			a, _ := counting(rt, Grid{Shape: shape, Tile: []int64{16, 512, 1024}})
			return a
		},
		"cubes": func(rt *resources.Runtime) *Array {
			a, _ := counting(rt, Grid{Shape: shape, Tile: []int64{16, 128, 256}})
			return a
		},
		"small blocks": func(rt *resources.Runtime) *Array {
			a, _ := counting(rt, Grid{Shape: shape, Tile: []int64{16, 512, 1024}, Block: []int64{4, 32, 64}})
			return a
		},
		"fortran": func(rt *resources.Runtime) *Array {
			return must(Strided(rt, plain, dtype.Uint16, []int64{256, 512, 512}, []int64{2, 512, 512 * 512}, 0))
		},
		"every other": func(*resources.Runtime) *Array { return must(must(Plain(plain, dtype.Uint8, shape)).Slice("...,::2")) },
		"channels": func(*resources.Runtime) *Array {
			return must(must(Plain(plain, dtype.Uint8, []int64{256, 512, 256, 4})).Slice("...,2+1+0"))
		},
	} {
		b.Run(name, func(b *testing.B) {
			rt := newRuntime(b, 256<<20)
			b.SetBytes(open(rt).Bytes().Size())
			b.ReportAllocs()
			for b.Loop() {
				scan(b.Context(), open(rt).Bytes(), 1<<20)
			}
		})
	}
}
