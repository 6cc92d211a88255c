package kernel

import (
	"math/bits"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// Show returns the kernel that turns stored items into those of t.Shown.
func Show(t dtype.Type) Kernel {
	var k Kernel
	if t.Fields != nil {
		k = swapFields(t)
	} else if t.Big {
		k = swapWords(t.WordSize())
	}
	return k.Then(widen(t.Narrow))
}

func swapWords(size int) Kernel {
	switch size {
	case 1:
		return Kernel{}
	case 2:
		return typed(func(dst, src []uint16) {
			for i, v := range src {
				dst[i] = bits.ReverseBytes16(v)
			}
		}).accelerate("swap 2")
	case 4:
		return typed(func(dst, src []uint32) {
			for i, v := range src {
				dst[i] = bits.ReverseBytes32(v)
			}
		}).accelerate("swap 4")
	case 8:
		return typed(func(dst, src []uint64) {
			for i, v := range src {
				dst[i] = bits.ReverseBytes64(v)
			}
		}).accelerate("swap 8")
	}
	return Kernel{size, size, func(dst, src []byte) {
		copy(dst, src)
		for word := range slices.Chunk(dst, size) {
			slices.Reverse(word)
		}
	}}
}

func swapFields(t dtype.Type) Kernel {
	type field struct {
		from, to int
		swap     loop
	}
	var fields []field
	for _, f := range t.Fields {
		f.Type.Narrow = "" // A field keeps its size.
		if size, k := f.Count()*f.Type.Size, Show(f.Type); size > 0 && k.Run != nil {
			fields = append(fields, field{f.Offset, f.Offset + size, k.Run})
		}
	}
	if fields == nil {
		return Kernel{}
	}
	return Kernel{t.Size, t.Size, func(dst, src []byte) {
		copy(dst, src)
		for at := 0; at < len(src); at += t.Size {
			for _, f := range fields {
				f.swap(dst[at+f.from:at+f.to], src[at+f.from:at+f.to])
			}
		}
	}}
}

func widen(narrow dtype.Narrow) Kernel {
	switch narrow {
	case "":
		return Kernel{}
	case dtype.BFloat16:
		return typed(func(dst []uint32, src []uint16) {
			for i, v := range src {
				dst[i] = uint32(v) << 16
			}
		}).accelerate("widen bfloat16")
	}
	var table [256]float32
	for i := range table {
		table[i] = narrow.Widen(uint16(i))
	}
	return typed(func(dst []float32, src []uint8) {
		for i, v := range src {
			dst[i] = table[v]
		}
	})
}
