package members

import (
	"fmt"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A File is one regular member. It has every method of a source that does not
// depend on how the member is stored, for a format to embed.
type File struct {
	Index  *Index
	Table  *Table
	Number uint32
	// Bundled marks a part of a dataset that is one zip file, whose mode means
	// nothing: numpy.savez gives 0600 to every member.
	Bundled bool
}

// Entry returns the member's entry.
func (f File) Entry() *Entry { return f.Table.Entry(f.Number) }

// Size implements source.Source.
func (f File) Size() int64 { return f.Entry().Size }

// Name implements source.Source.
func (f File) Name() string { return f.Index.Source.Name() + ": " + f.Table.Path(f.Number) }

// Key implements source.Keyed.
func (f File) Key() string {
	key := source.KeyOf(f.Index.Source)
	if key == "" {
		return ""
	}
	return fmt.Sprintf("%s[member %d+%d]", key, f.Entry().Offset, f.Size())
}

// Traits implements source.Described.
func (f File) Traits() source.Traits {
	traits := source.TraitsOf(f.Index.Source)
	own := source.Origin{ModTime: f.Entry().Time(traits.ModTime)}
	if !f.Bundled {
		above, _ := f.Table.DeniedAbove(f.Number)
		own.Denied = above | source.Denies(f.Entry().Mode())
	}
	traits.Sequential, traits.Origin = false, traits.With(own)
	traits.Nesting++
	return traits
}
