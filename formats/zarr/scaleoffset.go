package zarr

import (
	"math"
	"sync"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// addScaleOffset adds the codec that stores (x - offset) * scale, worked out in
// the items' own type (zarr-developers/zarr-extensions, codecs/scale_offset).
func (p *pipeline) addScaleOffset(config value.Object) error {
	t := p.item
	undo := unscalers[t.String()]
	if undo == nil || p.varies {
		return fault.Unsupportedf("arrayfs does not undo the codec scale_offset on items of %.80s", t)
	}
	operands := make([]byte, 2*t.Size)
	for i, operand := range []value.Pair{{Key: "offset", Value: value.Int(0)}, {Key: "scale", Value: value.Int(1)}} {
		if v := config.Get(operand.Key); v != nil {
			operand.Value = v
		}
		if !putFill(operands[i*t.Size:][:t.Size], t, operand.Value) {
			return badField(operand.Key, operand.Value)
		}
	}
	if scale := t.Value(operands[t.Size:]); scale == value.Int(0) || scale == value.Uint(0) || scale == value.Float(0) {
		return badField("scale", scale)
	}
	inPlace := undo(operands)
	p.computed = true
	p.add(stage{name: "scale_offset", fill: func(dst, src []byte) error {
		if err := checkSize(int64(len(src)), int64(len(dst))); err != nil {
			return err
		}
		if copy(dst, src); !inPlace(dst) {
			return fault.Damagedf("it holds a number that scale_offset cannot have made from an item of %s", t)
		}
		return nil
	}}, p.size)
	return nil
}

// unscalers take an offset and a scale as two items. What they return undoes
// the codec in place, and reports whether each result is of the items' type.
var unscalers = map[string]func(operands []byte) func(items []byte) bool{
	"|i1": unscaleIntegers[int8], "<i2": unscaleIntegers[int16], "<i4": unscaleIntegers[int32], "<i8": unscaleIntegers[int64],
	"|u1": unscaleIntegers[uint8], "<u2": unscaleIntegers[uint16], "<u4": unscaleIntegers[uint32], "<u8": unscaleIntegers[uint64],
	"<f2": unscaleHalves, "<f4": unscaleFloats[float32], "<f8": unscaleFloats[float64],
}

func unscaleIntegers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](operands []byte) func([]byte) bool {
	offset, scale := itemsOf[T](operands)[0], itemsOf[T](operands)[1]
	return func(b []byte) bool {
		items := itemsOf[T](b)
		for i, x := range items {
			quotient := x / scale
			items[i] = quotient + offset
			if x%scale != 0 || x < 0 && scale < 0 && quotient < 0 || (items[i] < quotient) != (offset < 0) {
				return false
			}
		}
		return true
	}
}

func unscaleFloats[T float32 | float64](operands []byte) func([]byte) bool {
	undo := rescale(itemsOf[T](operands)[1], itemsOf[T](operands)[0])
	return func(b []byte) bool {
		undo(b)
		return true
	}
}

// unscaleHalves rounds after each step, which is slow, and so does it once for every half.
func unscaleHalves(operands []byte) func([]byte) bool {
	offset, scale := dtype.WidenHalf(itemsOf[uint16](operands)[0]), dtype.WidenHalf(itemsOf[uint16](operands)[1])
	round := func(x float32) uint16 { return uint16(smallFloatBits(dtype.Float16, float64(x))) }
	results := sync.OnceValue(func() []uint16 {
		const quiet = 0x200
		table := make([]uint16, 1<<16)
		for bits := range table {
			if x := dtype.WidenHalf(uint16(bits)); math.IsNaN(float64(x)) {
				table[bits] = uint16(bits) | quiet
			} else {
				table[bits] = round(dtype.WidenHalf(round(x/scale)) + offset)
			}
		}
		return table
	})
	return func(b []byte) bool {
		items, table := itemsOf[uint16](b), results()
		for i, x := range items {
			items[i] = table[x]
		}
		return true
	}
}
