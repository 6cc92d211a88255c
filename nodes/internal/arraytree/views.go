package arraytree

import (
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/element"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/tiles"
	"github.com/arrayfs/arrayfs/tiles/audio"
	"github.com/arrayfs/arrayfs/tiles/reduce"
)

// A View makes another array from an argument in a path.
type View struct {
	Name string
	// Example is an argument, or "" for a view that takes none.
	Example string
	Help    string
	apply   applier
	flags   viewFlags
}

type applier = func(rt *resources.Runtime, a *tiles.Array, argument string) (*tiles.Array, error)

type viewFlags int

const (
	// A listed view shows in its array's directory. The others open by name.
	listed viewFlags = 1 << iota
	// keepsType is set where the items are what they were, in the same byte order.
	keepsType
	// takesType is set where the argument is a type, which may ask for big-endian files.
	takesType
	// readsFileOrder is set where the view sees the bytes as data.raw has them.
	readsFileOrder
)

// Views returns every view of an array.
func Views() []View { return views }

var views = []View{
	{"slice", "0:10,::2", "NumPy's indexing; .. also stands for a colon", plain((*tiles.Array).Slice), listed | keepsType},
	{"as", "float32", "the items cast to a type", plain(parsing(dtype.Parse, (*tiles.Array).Cast)), listed | takesType},
	{"clip", "uint8", "the items clipped to a type's range", plain(parsing(dtype.Parse, (*tiles.Array).Clip)), listed | takesType},
	{"div", "255", "the items divided by a number", plain((*tiles.Array).Div), listed},
	{"reshape", "-1,64,64", "the items in another shape", plain(parsing(tiles.ParseShape, (*tiles.Array).Reshape)), listed | keepsType},
	{"sig", "2", "the same array, with that many axes in a frame", plain(parsing(strconv.Atoi, (*tiles.Array).WithSig)), listed | keepsType},
	{"transpose", "2,0,1", "the axes in another order, by number or by name", onAxes(transpose), keepsType},
	{"sum", "0,1", "the sum over axes, by number or by name", onAxes(reduce.Sum), 0},
	{"mean", "0", "the mean over axes", onAxes(reduce.Mean), 0},
	{"min", "0", "the minimum over axes", onAxes(reduce.Min), 0},
	{"max", "0", "the maximum over axes", onAxes(reduce.Max), 0},
	{"bin", "1,2,2", "the sums over blocks of that shape", bin, 0},
	{"scaled", "", "physical values, with NaN for what is missing", fixed((*tiles.Array).Scaled), 0},
	{"axes", "z=2um,y=0.1um,x=0.1um", "the same array, with those names and sizes", plain((*tiles.Array).NameAxes), keepsType},
	{"chunks", "64,64,64", "the same array, with that grid for tiles/ and data.zarr/", plain(parsing(tiles.ParseShape, (*tiles.Array).WithChunks)), keepsType},
	{"field", "pos", "one field of a structured array", field, keepsType},
	{"view", "float32", "the bytes of the last axis as another type", plain(parsing(dtype.Parse, reinterpret)), readsFileOrder},
	{"mono", "", "of audio: the mean of the channels", fixed(audio.Mono), 0},
	{"rate", "16000", "of audio: resampled to that many samples a second", rate, 0},
	{"pcm16", "", "of audio: as int16", fixed(audio.PCM16), 0},
	{"bgra32", "", "each pixel's bytes B, G, R, A as one float32", fixed(bgra32), 0},
}

// plain adapts a view that needs no runtime.
func plain(apply func(*tiles.Array, string) (*tiles.Array, error)) applier {
	return func(_ *resources.Runtime, a *tiles.Array, text string) (*tiles.Array, error) { return apply(a, text) }
}

// fixed adapts a view that takes no argument either.
func fixed(apply func(*tiles.Array) (*tiles.Array, error)) applier {
	return func(_ *resources.Runtime, a *tiles.Array, _ string) (*tiles.Array, error) { return apply(a) }
}

func parsing[T any](parse func(string) (T, error), apply func(*tiles.Array, T) (*tiles.Array, error)) func(*tiles.Array, string) (*tiles.Array, error) {
	return func(a *tiles.Array, text string) (*tiles.Array, error) {
		argument, err := parse(text)
		if err != nil {
			return nil, fault.Usagef("%w", err)
		}
		return apply(a, argument)
	}
}

// onAxes adapts a view whose argument is a list of axes.
func onAxes(apply func(*resources.Runtime, *tiles.Array, []int) (*tiles.Array, error)) applier {
	return func(rt *resources.Runtime, a *tiles.Array, text string) (*tiles.Array, error) {
		axes, err := a.FindAxes(text)
		if err != nil {
			return nil, err
		}
		return apply(rt, a, axes)
	}
}

func transpose(rt *resources.Runtime, a *tiles.Array, order []int) (*tiles.Array, error) {
	return a.Transpose(rt, order)
}

func bin(rt *resources.Runtime, a *tiles.Array, text string) (*tiles.Array, error) {
	block, err := tiles.ParseShape(text)
	if err != nil {
		return nil, err
	}
	return reduce.Bin(rt, a, block)
}

// field also takes a name with escapes, since one with a slash cannot be typed otherwise.
func field(rt *resources.Runtime, a *tiles.Array, name string) (*tiles.Array, error) {
	if own, ok := element.Unescape(name); ok {
		name = own
	}
	return a.Field(rt, name)
}

func reinterpret(a *tiles.Array, t dtype.Type) (*tiles.Array, error) {
	return a.WithoutPacking("a view as another type").View(t)
}

func rate(rt *resources.Runtime, a *tiles.Array, text string) (*tiles.Array, error) {
	perSecond, err := strconv.Atoi(text)
	if err != nil {
		return nil, fault.Usagef("%.80q is not a whole number of samples a second", text)
	}
	return audio.Resample(rt, a, perSecond)
}

func bgra32(a *tiles.Array) (*tiles.Array, error) {
	shape := a.Shape()
	if !a.Type().Equal(dtype.Uint8) || len(shape) < 3 || shape[len(shape)-1] != 4 {
		return nil, fault.Usagef("it needs 8-bit RGBA pixels, and this is %s of shape %v", a.Type(), shape)
	}
	reordered, err := a.Slice("...,2+1+0+3")
	if err != nil {
		return nil, err
	}
	floats, err := tiles.Plain(reordered.Bytes(), dtype.Float32, shape[:len(shape)-1])
	if err != nil {
		return nil, err
	}
	return floats.Like(a, a.Axes()[:len(shape)-1]).WithSig(max(a.Sig()-1, 0))
}
