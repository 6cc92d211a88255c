package txt

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

func TestFloat32ReadsBackAtEveryExponent(t *testing.T) {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, 15)
	for exponent := range uint32(255) {
		for _, fraction := range []uint32{0, 1, 1<<23 - 1, random.Uint32() >> 9, random.Uint32() >> 20} {
			bits := random.Uint32()<<31 | exponent<<23 | fraction
			putFloat32(text, little.AppendUint32(nil, bits))
			if x, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err != nil || math.Float32bits(float32(x)) != bits {
				t.Errorf("%g is written %q", math.Float32frombits(bits), text)
			}
		}
	}
}

func TestVectorLoopWritesWhatThePortableOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var items []byte
	for exponent := minExponent; exponent <= maxExponent; exponent++ {
		power := math.Float32bits(float32(math.Pow10(exponent)))
		for _, bits := range []uint32{power - 1, power, power + 1, random.Uint32() << 31, random.Uint32() >> 9} {
			items = little.AppendUint32(items, bits)
		}
	}
	for range 100_000 {
		items = little.AppendUint32(items, random.Uint32())
	}
	got, want := make([]byte, 4*len(items)), make([]byte, 4*len(items))
	putFloat32s(got, items)
	portableFloat32s(want, items)
	for at := 0; at < len(got); at += 16 {
		if got, want := string(got[at:][:16]), string(want[at:][:16]); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkFloat32(b *testing.B) {
	const count = 1 << 16
	var items []byte
	for range count {
		items = little.AppendUint32(items, math.Float32bits(float32(rand.NormFloat64())))
	}
	data, _ := tiles.Plain(source.Bytes("items", items), dtype.Float32, []int64{count / 64, 64})
	l, _ := newLayout(outputs.Array{Data: data}, data.Shape())
	text := make([]byte, count*l.width)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = matrix{l, data.Bytes()}.ReadAt(b.Context(), text, 0)
	}
}
