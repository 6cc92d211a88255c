package tiles

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// The attributes that say how physical values are packed: in the CF
// conventions, which NetCDF and Zarr follow, in FITS and in NIfTI.
// A GeoTIFF's bands may each have their own, which Scaled refuses.
var (
	factorKeys  = []string{"scale_factor", "BSCALE", "scl_slope", "band_scales"}
	offsetKeys  = []string{"add_offset", "BZERO", "scl_inter", "band_offsets"}
	missingKeys = []string{"_FillValue", "missing_value", "BLANK"}
	packingKeys = slices.Concat(factorKeys, offsetKeys, missingKeys, []string{"_Unsigned"})
)

// A packing says that a physical value is item*factor + offset, unless the item is missing.
type packing struct {
	factor, offset float64
	missing        []float64
	// whole holds the bits of each of missing that is an integer, since float64 rounds those of 64 bits.
	whole []uint64
	// nan is set where NaN is declared as missing, which it is in any case.
	nan bool
	// stored is the type that the items' bits stand for.
	stored dtype.Type
}

// Scaled returns the physical values that the attributes describe, as float64
// with NaN for what is missing, and without those attributes.
func (a *Array) Scaled() (*Array, error) {
	if a.scaledBytes != nil {
		scaled, err := Plain(a.scaledBytes, dtype.Float64, a.shape)
		if err != nil {
			return nil, err
		}
		scaled = scaled.Like(a, a.axes)
		scaled.sig, scaled.declared, scaled.lostPacking = a.sig, a.declared, ""
		return scaled, nil
	}
	if a.lostPacking != "" {
		return nil, fault.Usagef("the attributes that give physical values no longer apply after %s; put scaled/ first", a.lostPacking)
	}
	if _, ok := Floating(a.shown); !ok || a.shown.Kind == dtype.Complex {
		return nil, fault.Usagef("items of type %.80s cannot be scaled; only real numbers can", a.shown)
	}
	p, err := a.packing()
	if err != nil {
		return nil, err
	}
	view := *a.unpacked()
	k, _ := kernel.Cast(dtype.Float64, p.stored, false)
	if !p.isPlain() {
		k = p.after(k)
	}
	view.then(k, dtype.Float64, "scaling")
	return view.finish()
}

// after returns the kernel that unpacks what toFloat gives.
func (p packing) after(toFloat kernel.Kernel) kernel.Kernel {
	if len(p.whole) > 0 && len(p.whole) == len(p.missing) {
		return kernel.Masking(toFloat.Then(kernel.Scale(p.factor, p.offset, nil)), p.whole)
	}
	return toFloat.Then(kernel.Scale(p.factor, p.offset, p.missing))
}

func (a *Array) unpacked() *Array {
	view := a.WithoutAttrs(a.packingKeys()...)
	view.fillValue = nil
	return view
}

// WithFillValue returns a with the value that marks an item as missing, for a
// format that keeps it apart from the attributes.
func (a *Array) WithFillValue(v value.Value) *Array {
	view := *a
	view.fillValue = v
	return &view
}

// FillValue returns what WithFillValue gave, or nil.
func (a *Array) FillValue() value.Value { return a.fillValue }

func (p packing) isPlain() bool { return p.factor == 1 && p.offset == 0 && len(p.missing) == 0 }

// packingKeys includes a GeoTIFF's nodata, which elsewhere is anybody's word.
func (a *Array) packingKeys() []string {
	if a.attrs.Get("geotiff") != nil {
		return append(slices.Clip(packingKeys), "nodata")
	}
	return packingKeys
}

func (a *Array) packing() (packing, error) {
	p := packing{factor: 1, stored: a.shown}
	switch sign, _ := a.attrs.Get("_Unsigned").(value.Text); {
	case a.shown.Kind == dtype.Int && strings.EqualFold(string(sign), "true"):
		p.stored.Kind = dtype.Uint
	case a.shown.Kind == dtype.Uint && strings.EqualFold(string(sign), "false"):
		p.stored.Kind = dtype.Int
	}
	slope, _ := a.attrs.Get("scl_slope").(value.Float)
	unscaled := slope == 0 || math.IsNaN(float64(slope)) || math.IsInf(float64(slope), 0) // as NIfTI says it
	for _, key := range a.packingKeys() {
		v := a.attrs.Get(key)
		if v == nil && key == "_FillValue" {
			v = a.fillValue
		}
		if v == nil || key == "_Unsigned" || unscaled && strings.HasPrefix(key, "scl_") || key == "BLANK" && a.stored.Kind == dtype.Float {
			continue
		}
		numbers, ok := Numbers(v)
		switch isFactor, isOffset := slices.Contains(factorKeys, key), slices.Contains(offsetKeys, key); {
		case !ok || (isFactor || isOffset) && len(numbers) != 1:
			return p, fault.Unsupportedf("the attribute %s is %.80s, which is not one number; read the stored values, and apply it to those", key, value.Append(nil, v))
		case isFactor:
			p.factor = numbers[0]
		case isOffset:
			p.offset = numbers[0]
		default:
			p.addWhole(v, a.shown)
			for _, n := range numbers {
				if math.IsNaN(n) {
					p.nan = true
				} else {
					p.missing = append(p.missing, p.item(n, a.shown))
				}
			}
		}
	}
	return p, nil
}

// addWhole notes the integers in v that an array of type t can hold, if that is one of 64-bit integers.
func (p *packing) addWhole(v value.Value, t dtype.Type) {
	if !t.Equal(dtype.Int64) && !t.Equal(dtype.Uint64) {
		return
	}
	items, _, _ := value.Flatten(v)
	for _, item := range items {
		if n, ok := item.(value.Int); ok && (n >= 0 || t.Kind == dtype.Int || p.stored.Kind == dtype.Int) {
			p.whole = append(p.whole, uint64(n))
		} else if n, ok := item.(value.Uint); ok && (n <= math.MaxInt64 || t.Kind == dtype.Uint || p.stored.Kind == dtype.Uint) {
			p.whole = append(p.whole, uint64(n))
		}
	}
}

// item returns the value of the item that an attribute means, in an array of type t.
func (p packing) item(n float64, t dtype.Type) float64 {
	switch span := math.Ldexp(1, 8*t.Size); {
	case t.Equal(dtype.Float32):
		return float64(float32(n))
	case p.stored.Kind != t.Kind && p.stored.Kind == dtype.Uint && n < 0:
		return n + span
	case p.stored.Kind != t.Kind && p.stored.Kind == dtype.Int && n >= span/2:
		return n - span
	}
	return n
}

// Numbers reads a number or a list of them. In JSON a NaN is text, and xarray
// writes a float's _FillValue as the base64 of its double.
func Numbers(v value.Value) (numbers []float64, ok bool) {
	switch v := v.(type) {
	case value.Int:
		return []float64{float64(v)}, true
	case value.Uint:
		return []float64{float64(v)}, true
	case value.Float:
		return []float64{float64(v)}, true
	case value.Text:
		if n, err := strconv.ParseFloat(string(v), 64); err == nil {
			return []float64{n}, true
		}
		if b, err := base64.StdEncoding.DecodeString(string(v)); err == nil && len(b) == 8 {
			return []float64{math.Float64frombits(binary.LittleEndian.Uint64(b))}, true
		}
	case value.List:
		for _, item := range v {
			more, ok := Numbers(item)
			if !ok {
				return nil, false
			}
			numbers = append(numbers, more...)
		}
		return numbers, true
	}
	return nil, false
}

// PackedLike reports whether Scaled does the same to the items of both arrays.
func (a *Array) PackedLike(b *Array) bool {
	if len(a.attrs)+len(b.attrs) == 0 && a.fillValue == nil && b.fillValue == nil {
		return true
	}
	p, pErr := a.packing()
	q, qErr := b.packing()
	return (pErr == nil) == (qErr == nil) && a.lostPacking == b.lostPacking &&
		p.factor == q.factor && p.offset == q.offset && slices.Equal(p.missing, q.missing) && slices.Equal(p.whole, q.whole) && p.stored.Kind == q.stored.Kind
}

// WithoutPacking returns a, whose items have been changed by the named work,
// without the attributes that Scaled would now apply wrongly.
func (a *Array) WithoutPacking(work string) *Array {
	if p, err := a.packing(); err == nil && p.isPlain() && p.stored.Kind == a.shown.Kind {
		return a
	}
	return a.losingPacking(work)
}

func (a *Array) losingPacking(work string) *Array {
	view := a.unpacked()
	view.lostPacking = work
	return view
}

// packsAs reports whether the attributes still mark the same items, with the same signs, after a cast to t.
func (a *Array) packsAs(t dtype.Type) bool {
	p, err := a.packing()
	if err != nil || t.Equal(a.shown) {
		return true
	}
	cast := *a
	cast.shown = t
	q, _ := cast.packing()
	if p.stored.Kind != a.shown.Kind || q.stored.Kind != t.Kind || p.nan && t.Kind != dtype.Float && t.Kind != dtype.Complex {
		return false
	}
	return slices.EqualFunc(p.missing, q.missing, func(before, after float64) bool { return kernel.Nearest(t, before) == after })
}

// WithScaledBytes returns a, whose parts are each packed in their own way, with
// the float64 items that Scaled is to give. Views of a cannot be scaled.
func (a *Array) WithScaledBytes(src source.Source) *Array {
	view := a.unpacked()
	view.scaledBytes, view.lostPacking = src, "a view of files that are each scaled in their own way"
	return view
}
