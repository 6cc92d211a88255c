package hdf5

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/arrayfs/arrayfs/formats/internal/readers/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/scratch"
	"github.com/arrayfs/arrayfs/internal/source"
)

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
		whole := scratch.New((before + len(p) + size - 1) / size * size)
		defer whole.Release()
		if err := source.ReadFull(c.Source, whole.Bytes, off-int64(before)); err != nil {
			return err
		}
		clean(c.item, whole.Bytes)
		copy(p, whole.Bytes[before:])
		return nil
	})
}
