package zarr

import (
	"context"
	"unsafe"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A filter is one of numcodecs' codecs from numbers to numbers. Undoing it is a
// cast to a working type, arithmetic in that, and a cast to the decoded type.
type filter struct {
	decoded, work, encoded dtype.Type
	// arithmetic, if any, changes items in place.
	arithmetic func(items []byte)
}

// addFilter adds a codec from numbers to numbers. It reports false if e is none.
func (p *pipeline) addFilter(e extension) (bool, error) {
	decodedKey, encodedKey := "dtype", "astype"
	switch e.name {
	case "bitround":
		return true, nil
	case "packbits":
		return true, p.addPackBits()
	case "astype":
		decodedKey, encodedKey = "decode_dtype", "encode_dtype"
	case "delta", "fixedscaleoffset", "quantize":
	default:
		return false, nil
	}
	var f filter
	var err error
	if f.decoded, err = configType(e.config, decodedKey, p.item); err != nil {
		return true, err
	}
	if f.encoded, err = configType(e.config, encodedKey, f.decoded); err != nil {
		return true, err
	}
	if err := f.plan(e); err != nil {
		return true, err
	}
	if p.size == unknownSize || p.size%f.decoded.Size != 0 {
		return true, fault.Unsupportedf("the filter %s is given bytes that are not items of type %s", e.name, f.decoded)
	}
	p.filtered, p.bigFilter = true, p.bigFilter || f.decoded.Big || f.encoded.Big
	p.add(stage{name: e.name, fill: f.undo}, p.size/f.decoded.Size*f.encoded.Size)
	p.item = f.encoded
	return true, nil
}

func configType(config value.Object, key string, absent dtype.Type) (dtype.Type, error) {
	if descr := config.Get(key); descr != nil {
		return dtype.FromDescr(descr)
	}
	return absent, nil
}

// plan picks the working type as NumPy does, and the arithmetic.
func (f *filter) plan(e extension) error {
	isReal := func(t dtype.Type) bool {
		return t.Narrow == "" && t.Size <= 8 && (t.Kind == dtype.Int || t.Kind == dtype.Uint || t.Kind == dtype.Float || t.Kind == dtype.Bool)
	}
	unsupported := fault.Unsupportedf("arrayfs does not undo the filter %s from %.80s to %.80s", e.name, f.encoded, f.decoded)
	if !isReal(f.decoded) || !isReal(f.encoded) {
		return unsupported
	}
	f.work = f.decoded.Shown()
	switch e.name {
	case "delta":
		if f.work.Kind == dtype.Float || f.encoded.Kind == dtype.Float {
			f.work = commonFloat(f.work, f.encoded)
		}
		f.arithmetic = sums[f.work.String()]
	case "fixedscaleoffset":
		scale, scaleOK := number(e.config.Get("scale"))
		offset, offsetOK := number(e.config.Get("offset"))
		if !scaleOK || !offsetOK {
			return badField(e.name, e.config)
		}
		if f.work = f.encoded.Shown(); f.work.Kind != dtype.Float || f.work.Size == 8 {
			f.work, f.arithmetic = dtype.Float64, rescale(scale, offset)
		} else if f.work.Size == 4 {
			f.arithmetic = rescale(float32(scale), float32(offset))
		}
	default:
		return nil
	}
	if f.arithmetic == nil {
		return unsupported
	}
	return nil
}

// commonFloat is NumPy's result_type, where a or b is a float.
func commonFloat(a, b dtype.Type) dtype.Type {
	holder := func(t dtype.Type) int {
		if t.Kind == dtype.Float {
			return t.Size
		}
		return min(2*t.Size, 8)
	}
	return dtype.Type{Kind: dtype.Float, Size: max(holder(a), holder(b))}
}

func (f filter) undo(dst, src []byte) error {
	count := len(dst) / f.decoded.Size
	if err := checkSize(int64(len(src)), int64(count*f.encoded.Size)); err != nil {
		return err
	}
	work := dst
	direct := f.work.Equal(f.decoded)
	if !direct {
		spare := scratch.New(count * f.work.Size)
		defer spare.Release()
		work = spare.Bytes
	}
	if err := cast(work, src, f.work, f.encoded); err != nil {
		return err
	}
	if f.arithmetic != nil {
		f.arithmetic(work)
	}
	if direct {
		return nil
	}
	return cast(dst, work, f.decoded, f.work)
}

// cast is NumPy's astype, between any byte orders.
func cast(dst, src []byte, to, from dtype.Type) error {
	ctx := context.Background() // It reads only memory.
	a, err := tiles.Plain(source.Bytes("chunk", src), from, []int64{int64(len(src) / from.Size)})
	if err == nil {
		a, err = a.Cast(to)
	}
	if err == nil && to.Big {
		a, err = a.View(to) // Showing big-endian items swaps them.
	}
	if err != nil {
		return err
	}
	return source.ReadFull(ctx, a.Bytes(), dst, 0)
}

// itemsOf returns b as the little-endian items that it holds.
func itemsOf[T any](b []byte) []T {
	var item T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(item)))
}

var sums = map[string]func([]byte){
	"|i1": sum[uint8], "<i2": sum[uint16], "<i4": sum[uint32], "<i8": sum[uint64],
	"|u1": sum[uint8], "<u2": sum[uint16], "<u4": sum[uint32], "<u8": sum[uint64],
	"<f4": sum[float32], "<f8": sum[float64],
}

func sum[T uint8 | uint16 | uint32 | uint64 | float32 | float64](b []byte) {
	items := itemsOf[T](b)
	total := items[0] // Not 0 plus it, which would lose the sign of -0.
	for i := 1; i < len(items); i++ {
		total += items[i]
		items[i] = total
	}
}

func rescale[T float32 | float64](scale, offset T) func([]byte) {
	return func(b []byte) {
		items := itemsOf[T](b)
		for i, x := range items {
			items[i] = x/scale + offset
		}
	}
}

// addPackBits adds the codec that stores how many bits of padding there are, in
// a byte, and then a bit for each bool, from each byte's highest down.
func (p *pipeline) addPackBits() error {
	if p.size == unknownSize {
		return fault.Unsupportedf("the filter packbits is given bytes that are not bools")
	}
	p.filtered = true
	packed := 1 + (p.size+7)/8
	p.add(stage{name: "packbits", fill: func(dst, src []byte) error {
		if len(src) != packed || int(src[0]) != -len(dst)&7 {
			return fault.Damagedf("its packed bits are not the %d that are expected", len(dst))
		}
		for i := range dst {
			dst[i] = src[1+i/8] >> (7 - i%8) & 1
		}
		return nil
	}}, packed)
	p.item = dtype.Uint8
	return nil
}
