package zfp

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// TestFixtures of cmd/arrayfs compares every mode and number of axes with the zfp library.

func TestEveryPlaceOfACellHasOneCoefficient(t *testing.T) {
	for axes := 1; axes <= maxAxes; axes++ {
		if places := slices.Compact(slices.Sorted(slices.Values(order[axes]))); len(places) != 1<<(2*axes) || int(slices.Max(places)) != len(places)-1 {
			t.Errorf("%d axes have the places %v", axes, places)
		}
	}
}

func TestACellOfZerosTakesOneBit(t *testing.T) {
	dst := bytes.Repeat([]byte{1}, 33*4)
	if err := Decode(dst[:32*4], []byte{0}, []int{32}, 4, Precision(10)); err != nil || bytes.Count(dst, []byte{0}) != 32*4 {
		t.Errorf("eight cells give %v, %v", dst, err)
	}
	if err := Decode(dst, []byte{0}, []int{33}, 4, Precision(10)); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("a ninth gives %v", err)
	}
}

// A decoder that succeeds has written all of its output, whatever was there.
func FuzzDecode(f *testing.F) {
	for i := range uint8(6) {
		f.Add(bytes.Repeat([]byte{0x01, 0xad, 0x5b}, 200), []byte{4, 2, 3, 0}[:i%maxAxes+1], i, uint8(12))
	}
	f.Fuzz(func(t *testing.T, stored, lengths []byte, kind, amount uint8) {
		size := 4 << (kind % 2)
		mode := []Mode{Accuracy(1 / (1 + float64(amount))), Precision(int(amount)), Rate(float64(amount) / 4)}[kind%3]
		shape, total := []int{}, size
		for _, n := range lengths[:min(len(lengths), maxAxes+1)] {
			shape, total = append(shape, int(n%9)+1), total*(int(n%9)+1)
		}
		zeros, ones := make([]byte, total), bytes.Repeat([]byte{1}, total)
		if Decode(zeros, stored, shape, size, mode) == nil && (Decode(ones, stored, shape, size, mode) != nil || !bytes.Equal(zeros, ones)) {
			t.Fatal("the output depends on what the buffer held")
		}
	})
}
