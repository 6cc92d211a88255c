package formats

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/spec"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Records is a run of samples, each with named features.
type Records struct {
	Header
	// Source holds the records. Messages name it.
	Source source.Source
	Count  int64
	// Schema, unless nil, is the Features of every record, with cells that show only their kind.
	Schema []Feature
	// Types is what the dataset's own metadata says of its features, or nil.
	// Unlike Env.Spec it keeps the features that it does not name.
	Types *spec.Spec
	// Classes holds the names of the classes of each feature that has some. Dots
	// lead into a struct, and stand for the slashes in a name.
	Classes map[string][]string
	// Record checks and parses record i. The tree caches its result.
	Record func(ctx context.Context, i int64) (*Record, error)
}

// A Record is one sample. Nobody changes it, or its cells, once it is returned.
type Record struct {
	// Features are in stored order. Of two with one name the last wins.
	Features []Feature
	// Load, where it is set, reads the cell of Features[i]. That feature's own
	// Cell then only shows which kind to list it as should Load fail.
	Load func(ctx context.Context, i int) (Cell, error)
	// LoadPart, which a format may set beside Load, reads only the leaves that
	// keep accepts, and gives the others as null. A leaf's path is the names of
	// the struct fields that lead to it, each after a dot.
	LoadPart func(ctx context.Context, i int, keep func(path string, binary bool) bool) (Cell, error)
	// Stored is the record as stored, or nil where a format has no such thing.
	Stored source.Source
	// StoredName is the name of the file that shows Stored.
	StoredName string
	// Opaque is set where Stored is all there is.
	Opaque bool
}

// A Feature is a named cell.
type Feature struct {
	Name string
	Cell Cell
	// Steps marks a feature list. Its name is apart from those of other features.
	Steps bool
}

// A Cell is a *Numbers, a *Blob, a *List, a *Struct or a *Document. A nil Cell is null.
type Cell interface{ isCell() }

// Numbers is an array of any rank.
type Numbers struct {
	// Type is a little-endian number or time that npy has.
	Type  dtype.Type
	Shape []int64
	// Data holds the items in C order.
	Data source.Source
	// Nulls marks the items of a 1-D array that are null. It is nil if none is.
	Nulls []bool
	// TextScale, where it is over 1, multiplies a count of time that is written as
	// text. Text names no unit, so it keeps to one where Type's varies between files.
	TextScale int64
	// Bare is set where a format stores a single number as a list of one.
	Bare bool
	// Inferred is set where Type is not stored but follows from the value, as in JSON.
	Inferred bool
	// Array is set where the numbers are a range of a larger array, so that Data holds
	// no memory. It returns them with that array's axes and attributes.
	Array func() (*tiles.Array, error)
}

// A Blob is a string or a run of bytes.
type Blob struct {
	// Data may be kept for long, so it holds on to nothing large and decoded.
	Data source.Source
	// Content is "txt" where a schema says so, and else what filekind.Of says of the bytes.
	Content string
	// Untyped marks text that may spell a number or a boolean, as a CSV cell may.
	Untyped bool
	// Decimal marks the text of a number that is stored as a decimal.
	Decimal bool
	// Held is the memory that Data holds, if it is not a range of a source.
	Held int64
	// Numbers, if set, decodes the array that the bytes stand for, which opens by name as NAME.npy.
	Numbers func(context.Context) (*Numbers, error)
}

// A List has numbered items.
type List struct {
	Items []Cell
	// Bare is set where a format stores a single value as a list of one.
	Bare bool
}

// A Struct has named fields.
type Struct struct{ Fields []Feature }

// A Document is plain data that has no stored type, such as parsed JSON.
type Document struct {
	Value value.Value
	// Held is about how much memory Value holds.
	Held int64
}

func (*Document) isCell() {}
func (*Numbers) isCell()  {}
func (*Blob) isCell()     {}
func (*List) isCell()     {}
func (*Struct) isCell()   {}
