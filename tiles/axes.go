package tiles

import (
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
)

// An Axis says what an array's axis means: item i lies at Offset + i*Scale, in
// Unit. A field is zero where the source does not say.
type Axis struct {
	Name, Unit    string
	Scale, Offset float64
	// Tie stands for the attributes that describe the axis, while its items are where those say. See TieAttrs.
	Tie string
}

// converted returns x in the unit that Convert gives, without a scale that is no number.
func (x Axis) converted() Axis {
	x.Offset, _ = Convert(x.Offset, x.Unit)
	x.Scale, x.Unit = Convert(x.Scale, x.Unit)
	if x.Scale == 0 || math.IsNaN(x.Scale) || math.IsInf(x.Scale, 0) {
		return x.Unscaled()
	}
	if math.IsNaN(x.Offset) || math.IsInf(x.Offset, 0) || x.Offset == 0 {
		x.Offset = 0 // without a sign
	}
	return x
}

// Unscaled returns x with its name alone, for items that are not evenly spaced.
func (x Axis) Unscaled() Axis { return Axis{Name: x.Name} }

// Stepped returns the axis whose item i lies where item start + i*step of x does.
func (x Axis) Stepped(start, step float64) Axis {
	if start != 0 || step != 1 {
		x.Tie = ""
	}
	if x.Scale != 0 {
		x.Offset, x.Scale = x.Offset+start*x.Scale, step*x.Scale
	}
	return x
}

// Size returns the distance between items, without a sign, or 0 unless it is known in that unit.
func (x Axis) Size(unit string) float64 {
	if x.Unit != unit {
		return 0
	}
	return math.Abs(x.Scale)
}

// Value returns x as info.json shows it.
func (x Axis) Value() value.Object {
	var name, unit, scale, offset value.Value
	if x.Name != "" {
		name = value.Text(x.Name)
	}
	if x.Unit != "" {
		unit = value.Text(x.Unit)
	}
	if x.Scale != 0 {
		scale, offset = value.Float(x.Scale), value.Float(x.Offset)
	}
	return value.Object{}.With("name", name).With("unit", unit).With("scale", scale).With("offset", offset)
}

// Axes returns a new slice with an Axis for each length of Shape.
func (a *Array) Axes() []Axis {
	axes := make([]Axis, len(a.shape))
	copy(axes, a.axes)
	return axes
}

// WithAxes returns a with these as its last axes, and with their units
// converted. Axes beyond the array's number are left out, from the front.
func (a *Array) WithAxes(last ...Axis) *Array {
	view := *a
	view.axes = a.Axes()
	for i := 1; i <= min(len(last), len(a.shape)); i++ {
		view.axes[len(a.shape)-i] = last[len(last)-i].converted()
	}
	return &view
}

// PixelSize returns the steps of the last two axes in metres, or zeros unless both are lengths.
func (a *Array) PixelSize() [2]float64 {
	if n := len(a.axes); n >= 2 {
		if y, x := a.axes[n-2].Size("m"), a.axes[n-1].Size("m"); y > 0 && x > 0 {
			return [2]float64{y, x}
		}
	}
	return [2]float64{}
}

// WithPixelSizeAttr returns a with PixelSize among its attributes, and among
// those of its views, wherever it is known.
func (a *Array) WithPixelSizeAttr() *Array {
	view := *a
	view.pixelSizeAttr = true
	return &view
}

const pixelSizeKey = "pixel_size_m"

// Attrs returns the array's attributes. Appending to them leaves the array as it is.
func (a *Array) Attrs() value.Object {
	attrs := slices.Clip(a.attrs)
	for _, t := range a.ties {
		if !t.holds(a.axes) {
			attrs = slices.Clip(without(attrs, t.keys...))
		}
	}
	if size := a.PixelSize(); a.pixelSizeAttr && size[0] > 0 {
		return attrs.With(pixelSizeKey, value.List{value.Float(size[0]), value.Float(size[1])})
	}
	return attrs
}

// WithAttrs returns a with these attributes in place of its own.
func (a *Array) WithAttrs(attrs value.Object) *Array {
	view := *a
	if view.attrs = attrs; a.pixelSizeAttr {
		view.attrs = without(attrs, pixelSizeKey)
	}
	return &view
}

// WithAttr returns a with one attribute added or replaced.
func (a *Array) WithAttr(key string, v value.Value) *Array {
	return a.WithAttrs(without(a.attrs, key).With(key, v))
}

// WithoutAttrs returns a without the attributes of these keys.
func (a *Array) WithoutAttrs(keys ...string) *Array { return a.WithAttrs(without(a.attrs, keys...)) }

func without(attrs value.Object, keys ...string) value.Object {
	return slices.DeleteFunc(slices.Clone(attrs), func(p value.Pair) bool { return slices.Contains(keys, p.Key) })
}

// Like returns a, which was computed from model, with model's attributes and
// with the given axes.
func (a *Array) Like(model *Array, axes []Axis) *Array {
	view := *a
	view.axes, view.attrs, view.pixelSizeAttr = model.axes, model.attrs, model.pixelSizeAttr
	view.lostPacking, view.fillValue, view.ties = model.lostPacking, model.fillValue, model.ties
	view.setAxes(axes)
	return &view
}

// setAxes gives a view its new axes. The rate of audio or video follows its axis
// of time, and is dropped if that has lost its scale.
func (a *Array) setAxes(axes []Axis) {
	step := func(axes []Axis) float64 {
		if i := slices.IndexFunc(axes, func(x Axis) bool { return x.Size("s") > 0 }); i >= 0 {
			return axes[i].Size("s")
		}
		return 0
	}
	before, after := step(a.axes), step(axes)
	a.axes = axes
	for _, key := range [...]string{"sample_rate", "fps"} {
		rate, _ := Numbers(a.attrs.Get(key))
		if before == after || len(rate) != 1 || math.Abs(rate[0]*before-1) > 1e-9 {
			continue
		}
		_, wasWhole := a.attrs.Get(key).(value.Int)
		a.attrs = without(a.attrs, key)
		switch now := rate[0] * before / after; {
		case after == 0:
		case wasWhole && math.Abs(now-math.Round(now)) < 1e-9*now && now < 1<<53:
			a.attrs = a.attrs.With(key, value.Int(math.Round(now)))
		default:
			a.attrs = a.attrs.With(key, value.Float(now))
		}
	}
}

// StoredAs returns a, which was computed from items of type t.
func (a *Array) StoredAs(t dtype.Type) *Array {
	view := *a
	view.stored = t
	return &view
}

// reshaped returns the axes after a reshape. One is kept if it is neither split
// nor joined: it has its length, and as many items before it as it had.
func reshaped(axes []Axis, from, to []int64) []Axis {
	kept := make([]Axis, len(to))
	i, j, before, after := 0, 0, int64(1), int64(1)
	for i < len(axes) && j < len(to) {
		switch {
		case before == after && from[i] == to[j]:
			kept[j] = axes[i]
			before, after, i, j = before*from[i], after*to[j], i+1, j+1
		case before < after || before == after && from[i] < to[j]:
			before, i = before*from[i], i+1
		default:
			after, j = after*to[j], j+1
		}
	}
	return kept
}

// taken returns what is known of an axis after an index.
func (x Axis) taken(in index) Axis {
	step := in.step
	if len(in.picks) > 1 {
		step = in.picks[1] - in.picks[0]
	}
	for i, pick := range in.picks {
		if step == 0 || pick != in.start+int64(i)*step {
			return x.Unscaled()
		}
	}
	return x.Stepped(float64(in.start), float64(step))
}
