package kernel

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// folded returns accumulators that have seen two sets of rows, as the tree would show them.
func folded(f Fold, use func(acc, rows []byte), count int, first, second []byte) []byte {
	acc := make([]byte, 1+count*f.Type.Size)[1:]
	f.Reset(acc)
	use(acc, first)
	use(acc, second)
	f.Merge(acc, bytes.Clone(acc))
	if quiet := QuietNaN(f.Type); quiet.Run != nil {
		return run(quiet, acc)
	}
	return acc
}

func TestVectorFoldsAgreeWithPortableOnes(t *testing.T) {
	if vectorFolds == nil {
		t.Skip("this processor has no vector loops")
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, op := range []Op{Sum, Min, Max} {
		for _, typ := range numbers {
			for _, depth := range []int64{1 << 8, 1 << 16, 1 << 32} {
				compareFolds(t, op, typ, depth, random)
			}
		}
	}
}

func compareFolds(t *testing.T, op Op, typ dtype.Type, depth int64, random *rand.Rand) {
	fast, ok := NewFold(op, typ, depth)
	if !ok {
		return
	}
	folds, bins := vectorFolds, vectorBins
	vectorFolds, vectorBins = nil, nil
	portable, _ := NewFold(op, typ, depth)
	vectorFolds, vectorBins = folds, bins

	// Noise is too often NaN as floats, so those are drawn: spread widely, or only zeros and a rare NaN.
	inputs := [][]byte{bytes.Repeat(awkward(), 2)}
	if typ.Kind == dtype.Float {
		spread, zeros := make([]byte, 1<<18), make([]byte, 1<<18)
		for i := range items[float64](spread) {
			items[float64](spread)[i] = random.NormFloat64() * float64(uint64(1)<<random.IntN(60))
			items[uint64](zeros)[i] = random.Uint64()&(1<<63) | uint64(random.IntN(500)/499)*(0x7ff8<<48)
		}
		narrow := cast(typ, dtype.Float64, false).Then(QuietNaN(typ))
		inputs = append(inputs, run(narrow, spread), run(narrow, zeros))
	}
	for _, src := range inputs {
		for _, shape := range [][2]int{{1, 1}, {32, 1}, {33, 2}, {70, 4}, {40, 19}, {64, 8}, {2100, 3}, {3, 128}, {5, 1001}} {
			count, size := shape[0], shape[0]*shape[1]*typ.Size
			first, second := src[:size], src[len(src)-size:]
			if !bytes.Equal(folded(fast, fast.Across, count, first, second), folded(portable, portable.Across, count, first, second)) {
				t.Errorf("%s of %s differs across %v", op, typ, shape)
			}
			if !bytes.Equal(folded(fast, fast.Along, count, first, second), folded(portable, portable.Along, count, first, second)) {
				t.Errorf("%s of %s differs along %v", op, typ, shape)
			}
		}
	}
}

func TestTheLargestSumsFitTheirAccumulators(t *testing.T) {
	for _, c := range []struct {
		typ  dtype.Type
		item []byte
		each int64
	}{{dtype.Uint8, []byte{255}, 255}, {dtype.Int8, []byte{128}, -128}, {dtype.Uint16, []byte{255, 255}, 65535}, {dtype.Int16, []byte{0, 128}, -32768}} {
		for _, most := range []int{1 << 8, 1 << (32 - 8*len(c.item))} {
			for _, count := range []int{most, most + 1, most + most/64} {
				f, _ := NewFold(Sum, c.typ, int64(count))
				acc := make([]byte, f.Type.Size)
				f.Along(acc, bytes.Repeat(c.item, count))
				if got := items[float64](run(cast(dtype.Float64, f.Type, false), acc))[0]; got != float64(c.each)*float64(count) {
					t.Errorf("%d times %d is %.0f", count, c.each, got)
				}
			}
		}
	}
}

func BenchmarkFold(b *testing.B) {
	const frame, frames = 512 << 10, 512
	src := bytes.Repeat([]byte{1}, frame*frames)
	for _, op := range []Op{Sum, Max} {
		across, _ := NewFold(op, dtype.Uint16, frames)
		along, _ := NewFold(op, dtype.Uint16, frame/2)
		acc := make([]byte, frame/2*across.Type.Size)
		for name, fold := range map[string]func(){
			"across": func() {
				for piece := range slices.Chunk(src, 8*frame) {
					across.Across(acc, piece)
				}
			},
			"along": func() { along.Along(acc[:frames*along.Type.Size], src) },
		} {
			b.Run(string(op)+" "+name, func(b *testing.B) {
				b.SetBytes(frame * frames)
				for b.Loop() {
					fold()
				}
			})
		}
	}
}

func TestVectorAndPortableTransposes(t *testing.T) {
	vector, src := vectorTransposes, awkward()[301:]
	defer func() { vectorTransposes = vector }()
	for _, vectorTransposes = range [][9]vectorTranspose{vector, {}} {
		for _, item := range []int{1, 2, 4, 8} {
			for _, shape := range [][2]int{{1, 1}, {16, 16}, {3, 40}, {40, 3}, {150, 37}} {
				rows, columns := shape[0], shape[1]
				dstStride, srcStride := rows*item+3, columns*item+5
				got, want := make([]byte, columns*dstStride), make([]byte, columns*dstStride)
				for i := range rows * columns {
					copy(want[i%columns*dstStride+i/columns*item:][:item], src[i/columns*srcStride+i%columns*item:])
				}
				if Transpose(got, src, dstStride, srcStride, rows, columns, item); !bytes.Equal(got, want) {
					t.Errorf("%v items of %d bytes are wrong", shape, item)
				}
			}
		}
	}
}
