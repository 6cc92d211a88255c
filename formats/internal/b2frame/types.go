package b2frame

import (
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// untyped is the type of items of which only the size is known.
func untyped(size int64) dtype.Type {
	if size == 1 || size == 2 || size == 4 || size == 8 {
		return dtype.Type{Kind: dtype.Uint, Size: int(size)}
	}
	return dtype.Type{Kind: dtype.Void, Size: int(size)}
}

func (f *Frame) itemType(descr string) (dtype.Type, error) {
	switch {
	case f.Layer(ironLayer) != nil:
		return ironType(f.Layer(ironLayer))
	case descr == "":
		return untyped(f.typeSize), nil
	case strings.HasPrefix(descr, "{"):
		return paddedStruct(descr)
	}
	return dtype.Parse(descr)
}

// paddedStruct reads the dict that NumPy prints for a structure with gaps.
func paddedStruct(descr string) (dtype.Type, error) {
	unknown := fault.Unsupportedf("%.80q is not a type that arrayfs knows", descr)
	parsed, _ := pyliteral.Parse(descr) // What does not parse lacks the keys.
	dict, _ := parsed.(value.Object)
	names, _ := dict.Get("names").(value.List)
	types, _ := dict.Get("formats").(value.List)
	offsets, _ := dict.Get("offsets").(value.List)
	size, _ := dict.Get("itemsize").(value.Int)
	if len(names) == 0 || len(types) != len(names) || len(offsets) != len(names) || size > dtype.MaxSize {
		return dtype.Type{}, unknown
	}
	t, end := dtype.Type{Kind: dtype.Void, Size: int(size)}, value.Int(0)
	for i, name := range names {
		field := value.List{name, types[i]}
		if pair, ok := types[i].(value.List); ok && len(pair) == 2 {
			if _, hasShape := pair[0].(value.Text); hasShape {
				field = value.List{name, pair[0], pair[1]}
			}
		}
		alone, err := dtype.FromDescr(value.List{field})
		offset, ok := offsets[i].(value.Int)
		if err != nil || !ok || len(alone.Fields) != 1 || offset < end || offset > size || value.Int(alone.Size) > size-offset {
			return dtype.Type{}, unknown
		}
		alone.Fields[0].Offset, end = int(offset), offset+value.Int(alone.Size)
		t.Fields = append(t.Fields, alone.Fields[0])
	}
	return t, nil
}
