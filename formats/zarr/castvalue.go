package zarr

import (
	"math"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// addCastValue adds the codec that stores numbers in another type, usually after
// scale_offset (zarr-developers/zarr-extensions, codecs/cast_value).
func (p *pipeline) addCastValue(config value.Object) error {
	name, err := extensionOf("data_type", config.Get("data_type"))
	if err != nil {
		return err
	}
	encoded, err := typeV3(name)
	if err != nil {
		return err
	}
	f := filter{decoded: p.item, work: p.item, encoded: encoded}
	rounding := config.Get("rounding")
	if p.varies || !castsPlainly(f.decoded, encoded, rounding == nil || rounding == value.Text("nearest-even")) {
		return fault.Unsupportedf("arrayfs does not undo this cast_value from %.80s to %.80s, which may round or overflow", encoded, f.decoded)
	}
	special, err := scalarMap(config, f)
	if err != nil {
		return err
	}
	p.add(stage{name: "cast_value", fill: func(dst, src []byte) error {
		if err := f.undo(dst, src); err != nil || len(special) == 0 {
			return err
		}
		for i := range len(src) / encoded.Size {
			copy(dst[i*f.decoded.Size:], special[scalarKey(encoded, src[i*encoded.Size:][:encoded.Size])])
		}
		return nil
	}}, p.size/f.decoded.Size*encoded.Size)
	p.item, p.computed = encoded, true
	return nil
}

// castsPlainly reports whether NumPy's astype gives what the codec's rules do.
func castsPlainly(to, from dtype.Type, toNearest bool) bool {
	if unscalers[to.String()] == nil || unscalers[from.String()] == nil {
		return false
	}
	switch {
	case from.Kind == to.Kind:
		return from.Size <= to.Size
	case to.Kind == dtype.Float:
		return from.Size < to.Size || toNearest && to.Size >= 4
	}
	return from.Kind == dtype.Uint && from.Size < to.Size
}

// scalarMap returns the items that some stored ones stand for, such as NaN for 0.
func scalarMap(config value.Object, f filter) (map[uint64][]byte, error) {
	both, _ := config.Get("scalar_map").(value.Object)
	pairs, ok := both.Get("decode").(value.List)
	if !ok && both.Get("decode") != nil {
		return nil, badField("scalar_map", both)
	}
	special := map[uint64][]byte{}
	for _, v := range pairs {
		pair, _ := v.(value.List)
		stored, item := make([]byte, f.encoded.Size), make([]byte, f.decoded.Size)
		if len(pair) != 2 || !putFill(stored, f.encoded, pair[0]) || !putFill(item, f.decoded, pair[1]) {
			return nil, badField("scalar_map", v)
		}
		if key := scalarKey(f.encoded, stored); special[key] == nil {
			special[key] = item
		}
	}
	return special, nil
}

// scalarKey is the same for equal numbers, and for all NaNs.
func scalarKey(t dtype.Type, item []byte) uint64 {
	if t.Kind != dtype.Float {
		return dtype.Word(item, false)
	}
	switch x := float64(t.Value(item).(value.Float)); {
	case math.IsNaN(x):
		return math.MaxUint64
	case x != 0:
		return math.Float64bits(x)
	}
	return 0
}
