package tiles

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// ramp returns the bytes 0, 1, 2... in a shape.
func ramp(shape ...int64) *Array {
	data := make([]byte, shapes.Product(shape))
	for i := range data {
		data[i] = byte(i)
	}
	return must(Plain(source.Bytes("ramp", data), dtype.Uint8, shape))
}

func TestSlicesFollowPython(t *testing.T) {
	for text, want := range map[string][]byte{
		"1:4": {1, 2, 3}, "-2:": {3, 4}, "-99:2": {0, 1}, "3:99": {3, 4}, "4:1": {}, "::2": {0, 2, 4}, "::-1": {4, 3, 2, 1, 0},
		"99::-3": {4, 1}, "3:-99:-2": {3, 1}, "-99::-1": {}, "3:0:-1": {3, 2, 1}, "-1": {4}, "-1+0+0": {4, 0, 0}, "1 : 3 ,": {1, 2},
		"...": {0, 1, 2, 3, 4}, "...,2": {2}, "::99999999999999999999": {0}, "::-99999999999999999999": {4},
	} {
		if got := must(readAll(t.Context(), must(ramp(5).Slice(text)).Bytes())); !slices.Equal(got, want) {
			t.Errorf("slice %q = %v, want %v", text, got, want)
		}
	}
}

func TestFrameAxesSurviveSlices(t *testing.T) {
	scan := must(ramp(2, 3, 4, 5).WithSig(2))
	for text, want := range map[string]string{"1": "3 of [4 5]", ":,:,0": "6 of [5]", "0,0": "1 of [4 5]", "...,0,0": "2 of [3]", "0,0,0,0": "1 of []"} {
		a := must(scan.Slice(text))
		if got := fmt.Sprint(a.Frames(), " of ", a.FrameShape()); got != want {
			t.Errorf("slice %s has %s, want %s", text, got, want)
		}
	}
}

func TestViewReinterpretsTheLastAxis(t *testing.T) {
	a := must(ramp(2, 4).View(dtype.Uint16.WithOrder(true)))
	if got := must(readAll(t.Context(), a.Frame(1))); !slices.Equal(a.Shape(), []int64{2, 2}) || !slices.Equal(got, []byte{5, 4, 7, 6}) {
		t.Errorf("shape %v, frame %v", a.Shape(), got)
	}
}

func TestBadArgumentsAreUsageErrors(t *testing.T) {
	a, empty := ramp(4, 6), ramp(0, 3)
	text := must(a.View(dtype.Type{Kind: dtype.Bytes, Size: 2}))
	second := func(_ any, err error) error { return err }
	errs := map[string]error{
		"cast of text": second(text.Cast(dtype.Uint8)), "div of text": second(text.Div("2")), "div by a word": second(a.Div("nan")),
		"cast to bfloat16": second(a.Cast(must(dtype.Parse("bfloat16")))), "cast to long double": second(a.Cast(must(dtype.Parse("f16")))),
		"sig": second(a.WithSig(3)), "view": second(a.View(dtype.Uint32)), "no chunks": second(a.TileAt([]int64{0, 0})), "shape": second(ParseShape("4,,2")),
		"index of nothing": second(empty.Slice("0")), "ambiguous reshape": second(empty.Reshape([]int64{-1, 0})),
	}
	for _, text := range []string{"", "4", "-5", "0,0,0", "::0", "a:b", "1:2:3:4", "...,...", "1+4", "1+", "1.5", ",1"} {
		errs["slice "+text] = second(a.Slice(text))
	}
	for _, text := range []string{"5,5", "-1,-1", "-1,5", "0,-1", "4611686018427387910,4"} {
		errs["reshape "+text] = second(a.Reshape(must(ParseShape(text))))
	}
	for name, err := range errs {
		if !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func FuzzSlice(f *testing.F) {
	for _, text := range []string{"1:3,::2,-1", "...,2+1+0", "::-1,9:-9:-2", "3,...,0", "5:5", "::9223372036854775807"} {
		f.Add(text, "::-1")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		a := ramp(4, 5, 6)
		for _, text := range []string{first, second} {
			var err error
			if a, err = a.Slice(text); errors.Is(err, fault.ErrUsage) {
				return
			} else if err != nil || a.Bytes().Size() != shapes.Product(a.Shape()) {
				t.Fatalf("error %v, or the size does not fit the shape", err)
			}
			if _, err := source.Read(t.Context(), a.Bytes(), 0, min(a.Bytes().Size(), 1<<16)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestACastAfterAWideningSeesTheSameNumbers(t *testing.T) {
	stored := make([]byte, 1024)
	for i := range stored {
		stored[i] = byte(i * i / 3)
	}
	bytesOf := func(a *Array) []byte { return must(source.ReadAll(t.Context(), a.Bytes(), 1<<20)) }
	for _, pair := range [][2]string{{"u1", "u2"}, {"u2", "u8"}, {"u4", "u8"}, {"i1", "i4"}, {"i2", "i8"}, {"i2", "u4"}, {">i2", "i4"}} {
		short, long := must(dtype.Parse(pair[0])), must(dtype.Parse(pair[1]))
		wide := must(must(Plain(source.Bytes("short", stored), short, []int64{200})).Cast(long))
		apart := must(Plain(source.Bytes("long", bytesOf(wide)), long, wide.Shape()))
		for _, name := range []string{"bool", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8"} {
			for _, clip := range []bool{false, true} {
				to := must(dtype.Parse(name))
				if !slices.Equal(bytesOf(must(wide.cast(to, clip))), bytesOf(must(apart.cast(to, clip)))) {
					t.Errorf("%v and then %s, with clip %t, differs from the two apart", pair, name, clip)
				}
			}
		}
	}
}
