package kernel

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

var numbers = []dtype.Type{
	dtype.Boolean, dtype.Int8, dtype.Int16, dtype.Int32, dtype.Int64, dtype.Uint8, dtype.Uint16, dtype.Uint32, dtype.Uint64,
	dtype.Float16, dtype.Float32, dtype.Float64, dtype.Complex64, dtype.Complex128,
}

func allKernels() map[string]Kernel {
	kernels := map[string]Kernel{"bfloat16": Show(dtype.Type{Kind: dtype.Float, Size: 2, Narrow: dtype.BFloat16})}
	for _, from := range numbers {
		kernels["swap "+from.String()] = Show(from.WithOrder(true))
		for _, to := range numbers {
			kernels[from.String()+" as "+to.String()], _ = Cast(to, from, false)
			kernels[from.String()+" clip "+to.String()], _ = Cast(to, from, true)
		}
	}
	kernels["mono"], kernels["stereo"] = SoundOf(dtype.Int16).Mean(1), SoundOf(dtype.Int16).Mean(2)
	kernels["PCM"] = SoundOf(dtype.Float32).PCM16()
	kernels["divide"] = Divide(dtype.Float32, 1000)
	return kernels
}

// awkward holds every 16-bit pattern, floats around the ends of integer ranges, and noise.
func awkward() []byte {
	var b []byte
	for _, v := range []float64{0, 0x1p-16, 0x3p-16, 1 - 0x1p-16, 0.5, 1, 254.9, 255, 255.5, 256, 65519, 65520, 65534.5, 65535, 65536, 1 << 31, 1 << 32, math.Inf(1), math.NaN()} {
		b, _ = binary.Append(b, binary.LittleEndian, []float32{float32(v), float32(-v)})
	}
	for i := range 1 << 16 {
		b = binary.LittleEndian.AppendUint16(b, uint16(i))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1001 {
		b = binary.LittleEndian.AppendUint64(b, random.Uint64())
	}
	return b
}

func run(k Kernel, src []byte) []byte {
	n := len(src) / k.In
	dst := make([]byte, 1+n*k.Out)[1:]
	k.Run(dst, src[:n*k.In])
	return dst
}

func TestVectorLoopsAgreeWithPortableOnes(t *testing.T) {
	if vectorLoops == nil {
		t.Skip("this processor has no vector loops")
	}
	fast := allKernels()
	loops, divide := vectorLoops, vectorDivide
	vectorLoops, vectorDivide = nil, nil
	portable := allKernels()
	vectorLoops, vectorDivide = loops, divide

	unaligned := append([]byte{0}, awkward()...)[1:]
	for name, k := range fast {
		for _, n := range []int{0, 16, 256, 272, len(unaligned)} {
			if k.Run != nil && !bytes.Equal(run(k, unaligned[:n]), run(portable[name], unaligned[:n])) {
				t.Errorf("%s differs on %d bytes", name, n)
			}
		}
	}
}

func TestEveryVectorLoopIsUsed(t *testing.T) {
	loops, used := vectorLoops, map[string]bool{}
	defer func() { vectorLoops = loops }()
	vectorLoops = map[string]loop{}
	for name := range loops {
		vectorLoops[name] = func(_, _ []byte) { used[name] = true }
	}
	for _, k := range allKernels() {
		if k.Run != nil {
			run(k, make([]byte, lanes*k.In))
		}
	}
	for name := range loops {
		if !used[name] {
			t.Errorf("no kernel asks for %q", name)
		}
	}
}

func TestHalvesRoundToNearestEven(t *testing.T) {
	for bits := range uint16(0x7bff) {
		low, high := float64(dtype.WidenHalf(bits)), float64(dtype.WidenHalf(bits+1))
		middle := (low + high) / 2
		for v, want := range map[float64]uint16{
			low: bits, math.Nextafter(middle, low): bits, middle: bits + bits&1, math.Nextafter(middle, high): bits + 1, -high: 0x8001 + bits,
		} {
			if got := toHalf(v); got != want {
				t.Fatalf("toHalf(%g) = %#x, want %#x", v, got, want)
			}
		}
	}
}

func TestShowSwapsEachFieldByItsOwnOrder(t *testing.T) {
	typ, err := dtype.Parse("[('a', '>u2', (2,)), ('', '|V1'), ('b', '<u2'), ('c', [('d', '>c8'), ('e', '>U1')])]")
	if err != nil {
		t.Fatal(err)
	}
	stored, want := []byte("abcd-efghijklmnopqr"), []byte("badc-efjihgnmlkrqpo")
	if got := run(Show(typ), bytes.Repeat(stored, 2)); !bytes.Equal(got, bytes.Repeat(want, 2)) {
		t.Errorf("got %s, want %s twice", got, want)
	}
}

func BenchmarkKernels(b *testing.B) {
	kernels, src := allKernels(), awkward()
	for _, name := range []string{"swap <u2", "<u2 as <f4", "<f2 as <f4", "<f4 clip |u1", "<u4 as <f4", "divide"} {
		b.Run(name, func(b *testing.B) {
			k := kernels[name]
			dst := run(k, src)
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				k.Run(dst, src)
			}
		})
	}
}
