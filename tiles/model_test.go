package tiles

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A model is an array as a plain list of items, in C order.
type model struct {
	shape []int64
	items [][]byte
}

// eachIndex visits every index of shape in C order.
func eachIndex(shape []int64, visit func(at []int64)) {
	for flat := range shapes.Product(shape) {
		at := make([]int64, len(shape))
		for i := len(shape) - 1; i >= 0; i-- {
			at[i], flat = flat%shape[i], flat/shape[i]
		}
		visit(at)
	}
}

func (m model) at(at []int64) []byte {
	var flat int64
	for i, n := range m.shape {
		flat = flat*n + at[i]
	}
	return m.items[flat]
}

func build(shape []int64, item func(at []int64) []byte) model {
	m := model{shape: shape}
	eachIndex(shape, func(at []int64) { m.items = append(m.items, item(at)) })
	return m
}

func noise(random *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(random.Uint32())
	}
	return b
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func drawShape(t *rapid.T, label string, dims int, most int64) []int64 {
	return rapid.SliceOfN(rapid.Int64Range(1, most), dims, dims).Draw(t, label)
}

// drawStrided lays the axes out in any order and direction, with gaps.
func drawStrided(t *rapid.T, rt *resources.Runtime, random *rand.Rand, typ dtype.Type, shape []int64) (*Array, model) {
	strides, offset, size := make([]int64, len(shape)), int64(3), int64(typ.Size)
	for _, i := range random.Perm(len(shape)) {
		size += rapid.SampledFrom([]int64{0, 0, 0, 1, 300}).Draw(t, "gap")
		strides[i] = size * rapid.SampledFrom([]int64{1, 1, 1, -1, 0}).Draw(t, "direction")
		offset -= min(strides[i], 0) * (shape[i] - 1)
		size *= shape[i]
	}
	data := noise(random, int(size)+3)
	return must(Strided(rt, source.Bytes("strided", data), typ, shape, strides, offset)), build(shape, func(at []int64) []byte {
		where := offset
		for i, stride := range strides {
			where += at[i] * stride
		}
		return data[where:][:typ.Size]
	})
}

// drawTiled mixes all kinds of tile in one grid.
func drawTiled(t *rapid.T, rt *resources.Runtime, random *rand.Rand, typ dtype.Type, shape []int64) (*Array, model) {
	g := Grid{Name: "tiled", Type: typ, Shape: shape, Tile: drawShape(t, "tile", len(shape), 7)}
	g.Traits.Remote = rapid.Bool().Draw(t, "remote")
	block := g.Tile
	if rapid.Bool().Draw(t, "blocks") {
		block = drawShape(t, "block", len(shape), 4)
		g.Block = block
	}
	blockSize, blocks := int(shapes.Product(block))*typ.Size, countsOf(g.Tile, block)
	tiles, contents := map[string]Tile{}, map[string][]byte{}
	eachIndex(countsOf(shape, g.Tile), func(at []int64) {
		data, tile, part := noise(random, int(shapes.Product(blocks))*blockSize), Tile{}, blockSize
		switch kind := random.IntN(6); {
		case kind == 0:
			clear(data)
		case kind == 1:
			tile.Fill = data[:typ.Size]
			data = bytes.Repeat(tile.Fill, len(data)/typ.Size)
		case kind == 2:
			tile.Stored = source.Bytes("tile", data)
		case kind == 3 && g.Block == nil:
			part = blockSize/4 + random.IntN(blockSize) + 1
			tile.PageSize = part
			fallthrough
		default:
			tile.Decode = func(_ context.Context, i int, dst []byte) error {
				if copy(dst, data[i*part:min((i+1)*part, len(data))]) != len(dst) {
					return fmt.Errorf("part %d has no %d bytes", i, len(dst))
				}
				return nil
			}
		}
		tiles[fmt.Sprint(at)], contents[fmt.Sprint(at)] = tile, data
	})
	g.Open = func(_ context.Context, at []int64) (Tile, error) { return tiles[fmt.Sprint(at)], nil }
	return must(Tiled(rt, g)), build(shape, func(at []int64) []byte {
		var number, item int64
		tile := make([]int64, len(at))
		for i, index := range at {
			tile[i], index = index/g.Tile[i], index%g.Tile[i]
			number, item = number*blocks[i]+index/block[i], item*block[i]+index%block[i]
		}
		return contents[fmt.Sprint(tile)][int(number)*blockSize+int(item)*typ.Size:][:typ.Size]
	})
}

// drawIndex returns the text of one axis's index and the indexes it stands for.
func drawIndex(t *rapid.T, length int64) (text string, indexes []int64) {
	index := rapid.Int64Range(0, length-1)
	switch rapid.IntRange(0, 4).Draw(t, "kind") {
	case 0:
		indexes = rapid.SliceOfN(index, 1, 6).Draw(t, "picks")
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(indexes), "[]"), " ", "+"), indexes
	case 1, 2:
		start, step := index.Draw(t, "start"), rapid.SampledFrom([]int64{1, 1, 2, 5, -1, -3}).Draw(t, "step")
		for i := start; i >= 0 && i < length; i += step {
			indexes = append(indexes, i)
		}
		return fmt.Sprintf("%d::%d", start, step), indexes
	}
	for i := range length {
		indexes = append(indexes, i)
	}
	return ":", indexes
}

func drawSlice(t *rapid.T, a *Array, m model) (*Array, model) {
	var texts []string
	var lists [][]int64
	var lengths, shape []int64
	for _, length := range m.shape {
		text, list := drawIndex(t, length)
		texts, lists, lengths = append(texts, text), append(lists, list), append(lengths, int64(len(list)))
		if strings.ContainsAny(text, ":+") {
			shape = append(shape, int64(len(list)))
		}
	}
	sliced := build(lengths, func(at []int64) []byte {
		for i, list := range lists {
			at[i] = list[at[i]]
		}
		return m.at(at)
	})
	return must(a.Slice(strings.Join(append(texts, "..."), ","))), model{shape, sliced.items}
}

func drawView(t *rapid.T, rt *resources.Runtime, random *rand.Rand, a *Array, m model) (*Array, model) {
	order := random.Perm(len(m.shape))
	switch rapid.SampledFrom([]string{"slice", "slice", "reshape", "transpose", "cast"}).Draw(t, "view") {
	case "slice":
		return drawSlice(t, a, m)
	case "transpose":
		return must(a.Transpose(rt, order)), build(permuted(m.shape, order), func(at []int64) []byte {
			from := make([]int64, len(at))
			for i, axis := range order {
				from[axis] = at[i]
			}
			return m.at(from)
		})
	case "reshape":
		return must(a.Reshape(permuted(m.shape, order))), model{permuted(m.shape, order), m.items}
	}
	if a.Type().Kind != dtype.Uint {
		return a, m
	}
	return must(a.Cast(dtype.Uint32)), build(m.shape, func(at []int64) []byte { return slices.Concat(m.at(at), make([]byte, 4))[:4] })
}

func TestViewsAgreeWithAModel(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		rt := resources.New(resources.Options{CacheSize: rapid.SampledFrom([]int64{1, 4 << 10, 64 << 10, 1 << 30}).Draw(t, "budget"), SpillDir: dir})
		defer rt.Close()
		typ := must(dtype.Parse(rapid.SampledFrom([]string{"u1", "<u2", ">u2", ">u8", "V3", "V300"}).Draw(t, "type")))
		draw := drawTiled
		if rapid.IntRange(0, 2).Draw(t, "layout") == 0 {
			draw = drawStrided
		}
		dims := rapid.IntRange(0, 4).Draw(t, "dims")
		a, m := draw(t, rt, random, typ, drawShape(t, "shape", dims, []int64{1, 60, 30, 10, 6}[dims]))
		if typ.Big {
			m = build(m.shape, func(at []int64) []byte {
				item := slices.Clone(m.at(at))
				slices.Reverse(item)
				return item
			})
		}
		for range rapid.IntRange(0, 4).Draw(t, "views") {
			a, m = drawView(t, rt, random, a, m)
		}
		want := slices.Concat(m.items...)
		if !slices.Equal(a.Shape(), m.shape) || a.Bytes().Size() != int64(len(want)) {
			t.Fatalf("shape %v of %d bytes, want %v of %d", a.Shape(), a.Bytes().Size(), m.shape, len(want))
		}
		for off, n, i := 0, len(want), 0; i < 12; i++ {
			if got, err := source.Read(t.Context(), a.Bytes(), int64(off), int64(n)); err != nil || !bytes.Equal(got, want[off:off+n]) {
				t.Fatalf("%d bytes at %d: error %v or wrong bytes", n, off, err)
			}
			if off += n; off == len(want) {
				off = random.IntN(len(want))
			}
			n = 1 + random.IntN(len(want)-off)>>random.IntN(6)
		}
	})
}
