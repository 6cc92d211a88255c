package hdf5

import (
	"slices"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
)

// contains reports whether t or a type within its bytes matches.
func contains(t *disk.Type, match func(*disk.Type) bool) bool {
	return match(t) || t.Class == disk.Array && contains(t.Base, match) ||
		slices.ContainsFunc(t.Members, func(m disk.Member) bool { return contains(m.Type, match) })
}

// pointsElsewhere reports whether items of t hold addresses, which an array cannot show.
func pointsElsewhere(t *disk.Type) bool {
	return contains(t, func(t *disk.Type) bool {
		return t.Class == disk.Sequence || t.Class == disk.Text || t.Class == disk.Reference || t.Class == disk.Region
	})
}

// itemOf returns t as NumPy has it: a type, and the axes that an array type
// adds. What points elsewhere is opaque bytes.
func itemOf(t *disk.Type) (dtype.Type, []int64) {
	switch t.Class {
	case disk.Atom:
		return t.Item, nil
	case disk.Array:
		item, _ := itemOf(t.Base)
		return item, t.Shape
	}
	item := dtype.Type{Kind: dtype.Void, Size: t.Size}
	for _, m := range t.ByOffset() {
		field := dtype.Field{Name: m.Name, Offset: m.Offset, Type: dtype.Type{Kind: dtype.Void, Size: m.Type.Size}}
		if t.HasRoomFor(m) {
			field.Type, field.Shape = itemOf(m.Type)
		}
		item.Fields = append(item.Fields, field)
	}
	return item, nil
}

// descr describes a committed datatype.
func descr(t *disk.Type) value.Value {
	if pointsElsewhere(t) {
		return value.Text("|O")
	}
	item, shape := itemOf(t)
	if shape != nil {
		return value.List{item.Descr(), value.Ints(shape)}
	}
	return item.Descr()
}
