package hdf5

import (
	"bytes"
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// needsConversion reports whether NumPy holds items of t in other bytes than the file does.
func needsConversion(t *disk.Type) bool {
	return contains(t, func(t *disk.Type) bool {
		return t.Precision != 0 || t.Float != nil || t.Parts != nil || t.Class == disk.Atom && t.Item.Size != t.Size ||
			t.Padding == disk.SpacePadded || t.Padding == disk.Terminated && t.Size > 1
	})
}

// convert writes stored items as NumPy holds them. dst has t.ShownSize bytes for each.
func convert(t *disk.Type, dst, items []byte) {
	if t.Class == disk.Array {
		t = t.Base
	}
	if !needsConversion(t) {
		copy(dst, items)
		return
	}
	clear(dst)
	size := t.ShownSize()
	for item := range slices.Chunk(items, t.Size) {
		convertItem(t, dst[:size], item)
		dst = dst[size:]
	}
}

// convertItem writes to an item of zeros.
func convertItem(t *disk.Type, dst, item []byte) {
	switch {
	case t.Padding == disk.Terminated:
		text, _, _ := bytes.Cut(item, []byte{0})
		copy(dst, text)
	case t.Padding == disk.SpacePadded:
		copy(dst, bytes.TrimRight(item, " "))
	case t.Item.Kind == dtype.Bool:
		if n := integerOf(t.Base, item); n <= 1 {
			dst[0] = byte(n)
		} else {
			dst[0] = 0xff // what HDF5 makes of a number that has no name
		}
	case t.Precision != 0:
		dtype.PutWord(dst, integerOf(t, item), t.Item.Big)
	case t.Float != nil:
		widenFloat(t.Float, t.Item, dst, item)
	}
	for i, part := range t.Parts {
		convert(part.Type, dst[i*len(dst)/2:][:len(dst)/2], item[part.Offset:][:part.Type.Size])
	}
	for _, m := range t.Members {
		if stored := item[m.Offset:][:m.Type.Size]; t.HasRoomFor(m) {
			convert(m.Type, dst[m.Offset:][:m.Type.ShownSize()], stored)
		} else {
			copy(dst[m.Offset:], stored)
		}
	}
}

// integerOf returns the significant bits of an integer, with its sign extended.
func integerOf(t *disk.Type, item []byte) uint64 {
	n := dtype.Word(item, t.Item.Big)
	if t.Precision == 0 {
		return n
	}
	unused := 64 - t.Precision
	top := n >> t.Shift << unused
	if t.Item.Kind == dtype.Int {
		return uint64(int64(top) >> unused)
	}
	return top >> unused
}

// converted is a source of items that are converted as they are read.
type converted struct {
	source.Source
	from, to int64 // the sizes of an item
	convert  func(ctx context.Context, dst, items []byte) error
}

// converting says why a dataset whose items need conversion is not served as stored.
const converting = "padding in items"

func asNumPy(stored source.Source, t *disk.Type) source.Source {
	return converted{stored, int64(t.Size), int64(t.ShownSize()), func(_ context.Context, dst, items []byte) error {
		convert(t, dst, items)
		return nil
	}}
}

func (c converted) Size() int64           { return c.Source.Size() / c.from * c.to }
func (c converted) Traits() source.Traits { return source.DecodedFrom(c.Source, converting) }

func (c converted) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, c.Size(), func(p []byte, off int64) error {
		first, before := off/c.to, off%c.to
		count := (before + int64(len(p)) + c.to - 1) / c.to
		whole := scratch.New(int(count * c.to))
		defer whole.Release()
		err := source.View(ctx, c.Source, first*c.from, count*c.from, func(items []byte) error { return c.convert(ctx, whole.Bytes, items) })
		copy(p, whole.Bytes[before:])
		return err
	})
}
