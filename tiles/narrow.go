package tiles

import (
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// Unwidened is Bytes and Type, but gives narrow floats as they are stored, though
// little-endian. After a view that converts them they are what that made.
func (a *Array) Unwidened() (source.Source, dtype.Type) {
	if !a.widened {
		return a.bytes, a.shown
	}
	words := dtype.Type{Kind: dtype.Uint, Size: a.stored.Size, Big: a.stored.Big}
	return converting(a.selected(), kernel.Show(words), "byte order"), a.stored.WithOrder(false)
}
