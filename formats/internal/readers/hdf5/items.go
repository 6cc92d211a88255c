package hdf5

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/arrayfs/arrayfs/formats/internal/readers/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/codec"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
)

// contains reports whether t or a type within its bytes matches.
func contains(t *disk.Type, match func(*disk.Type) bool) bool {
	return match(t) || t.Class == disk.Array && contains(t.Base, match) ||
		slices.ContainsFunc(t.Members, func(m disk.Member) bool { return contains(m.Type, match) })
}

// pointsElsewhere reports whether items of t hold addresses, which an array cannot show.
func pointsElsewhere(t *disk.Type) bool {
	return contains(t, func(t *disk.Type) bool {
		return t.Class == disk.Sequence || t.Class == disk.Text || t.Class == disk.Reference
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
	for _, m := range t.Members {
		field := dtype.Field{Name: m.Name, Offset: m.Offset}
		if field.Type, field.Shape = itemOf(m.Type); field.Type.Narrow != "" {
			field.Type = dtype.Type{Kind: dtype.Void, Size: field.Type.Size} // A field cannot widen.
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

// needsCleaning reports whether items of t have bits that are no part of their value.
func needsCleaning(t *disk.Type) bool {
	return contains(t, func(t *disk.Type) bool {
		return t.Precision != 0 || t.Padding == disk.SpacePadded || t.Padding == disk.Terminated && t.Size > 1
	})
}

// clean pads the strings in items with NULs, and widens integers to their whole size.
func clean(t *disk.Type, items []byte) {
	if t.Class == disk.Array {
		t = t.Base
	}
	if t.Class == disk.Atom && !needsCleaning(t) {
		return
	}
	for item := range slices.Chunk(items, t.Size) {
		switch {
		case t.Padding == disk.Terminated:
			if end := bytes.IndexByte(item, 0); end >= 0 {
				clear(item[end:])
			}
		case t.Padding == disk.SpacePadded:
			clear(item[len(bytes.TrimRight(item, " ")):])
		case t.Precision != 0:
			widen(t, item)
		}
		for _, m := range t.Members {
			clean(m.Type, item[m.Offset:][:m.Type.Size])
		}
	}
}

func widen(t *disk.Type, item []byte) {
	if t.Item.Big {
		slices.Reverse(item)
		defer slices.Reverse(item)
	}
	var word [8]byte
	copy(word[:], item)
	unused := 64 - t.Precision
	top := binary.LittleEndian.Uint64(word[:]) >> t.Shift << unused
	n := top >> unused
	if t.Item.Kind == dtype.Int {
		n = uint64(int64(top) >> unused)
	}
	copy(item, binary.LittleEndian.AppendUint64(word[:0], n))
}

// cleaned is a source of items that are cleaned as they are read.
type cleaned struct {
	source.Source
	item *disk.Type
}

// cleaning says why a dataset whose items need cleaning is not served as stored.
const cleaning = "padding in items"

func (c cleaned) Traits() source.Traits {
	traits := source.TraitsOf(c.Source)
	traits.Decoded = cleaning
	return traits
}

func (c cleaned) ReadAt(p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, c.Size(), func(p []byte, off int64) error {
		size := c.item.Size
		before := int(off % int64(size))
		whole := codec.NewScratch((before + len(p) + size - 1) / size * size)
		defer whole.Release()
		if err := source.ReadFull(c.Source, whole.Bytes, off-int64(before)); err != nil {
			return err
		}
		clean(c.item, whole.Bytes)
		copy(p, whole.Bytes[before:])
		return nil
	})
}
