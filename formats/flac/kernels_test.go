package flac

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

// runKernels puts the same random data through each loop that has a twin.
func runKernels(seed uint64) map[string]any {
	random := rand.New(rand.NewPCG(seed, 0))
	data, sparse := make([]byte, random.IntN(400)), random.IntN(6)
	for i := range data {
		data[i] = byte(random.Uint32())
		for range sparse { // Long runs of zeros are long codes.
			data[i] &= byte(random.Uint32())
		}
	}
	d, residuals := decoder{data: data, at: random.UintN(20)}, make([]int64, random.IntN(200))
	d.rice(residuals, random.UintN(31))

	samples, weights := append([]int64{}, residuals...), make([]int64, min(random.IntN(unrolled+1), len(residuals)))
	for i := range weights {
		weights[i] = random.Int64N(1<<15) - 1<<14
	}
	restore(samples, weights, random.UintN(16))

	pairs := make([]byte, 4*len(samples))
	packPairs(pairs, samples, residuals, random.UintN(13))
	return map[string]any{"residuals": residuals, "position": d.at, "samples": samples, "pairs": pairs, "CRC": crc16(data)}
}

func TestAssemblyAgreesWithThePortableLoops(t *testing.T) {
	if !accelerated {
		t.Skip("this processor runs none of it")
	}
	defer func() { accelerated = true }()
	for seed := range uint64(3000) {
		accelerated = true
		got := runKernels(seed)
		accelerated = false
		for name, want := range runKernels(seed) {
			if !reflect.DeepEqual(got[name], want) {
				t.Fatalf("seed %d, %s: got %v, want %v", seed, name, got[name], want)
			}
		}
	}
}
