package formats

import (
	"context"
	"reflect"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A Dataset is an *Archive, *Records, *Shards, *Array, *Group or *Value. Package
// datasets adds one more kind, for sources that are shown as they are.
type Dataset interface {
	// Describe returns what every kind of dataset has.
	Describe() *Header
}

// A Header is the part that all datasets share.
type Header struct {
	// Format is the format's name. Where it is left empty, Env.Open or the
	// group that holds the dataset gives it.
	Format string
	// Warnings is what opening found. Each names its source. One that is
	// fault.ErrDamaged makes --strict refuse the source.
	Warnings []error
	// Origin covers the files that the dataset is made from. Env.Open adds the
	// input and the companions that the format opened. An Array also has the
	// origin of its Data, and a child that of its Group.
	Origin source.Origin
	// StoredSize returns the bytes that the dataset takes up, or 0 if that is unknown.
	// A format sets it only where the size of its input is not the answer.
	StoredSize func(context.Context) (int64, error)
}

// Describe implements Dataset.
func (h *Header) Describe() *Header { return h }

// OriginOf returns the origin of all that ds is made from.
func OriginOf(ds Dataset) source.Origin {
	origin := ds.Describe().Origin
	if array, ok := ds.(*Array); ok {
		return origin.With(source.TraitsOf(array.Data.Bytes()).Origin)
	}
	return origin
}

// StoredSizeOf returns the bytes that ds takes up, or 0 if that is unknown.
func StoredSizeOf(ctx context.Context, ds Dataset) (int64, error) {
	if size := ds.Describe().StoredSize; size != nil {
		return size(ctx)
	}
	return 0, nil
}

// A Group has named children, which are opened one by one.
type Group struct {
	Header
	Attrs value.Object
	// ID is set where links can form a cycle: the same group has the same ID.
	ID string
	// Names returns the children's own, unescaped names, always in one order.
	Names func(context.Context) ([]string, error)
	// Child opens a child. For a name that Names lacks it gives fs.ErrNotExist.
	Child func(ctx context.Context, name string) (Dataset, error)
	// Indexed is set if Child gives fs.ErrNotExist for no other name, so that a lookup need not list.
	Indexed bool
	// Series opens the same values as other arrays, beside children of which none is called "series".
	Series []Opener
	// Splits is set where the children are sources of their own, which are all
	// opened at mounting. Each has only its own origin.
	Splits bool
	// Deferred is set where opening a child may index many shards, so that it waits until the child is entered.
	Deferred bool
}

// MaxGroupDepth ends a walk through groups that nest without end.
const MaxGroupDepth = 256

// A Value is plain data.
type Value struct {
	Header
	// Attrs is nil for a format that has none.
	Attrs value.Object
	// Load decodes the data. The tree caches its result.
	Load func(context.Context) (value.Value, error)
	// ByteRows is set where the data is a list of byte strings that can be read one by one.
	ByteRows *ByteRows
	// Strings is the same for a list of strings, which may be text.
	Strings *ByteRows
	// Text is set where the data is an array of text, as lists nested by shape.
	Text *TextArray
}

// A TextArray describes an array of text of any lengths.
type TextArray struct {
	Shape []int64
	// Axes is nil where the source names no dimensions.
	Axes []tiles.Axis
	// Extent is as that of an Array.
	Extent Extent
}

// ByteRows are byte strings of any lengths.
type ByteRows struct {
	Count int64
	// Row returns string i. It may hold the bytes, so it is not to be kept.
	Row func(ctx context.Context, i int64) (source.Source, error)
}

// WithHeader returns a copy of ds with another header. A dataset that others
// may hold is never changed in place.
func WithHeader(ds Dataset, header Header) Dataset {
	clone := reflect.New(reflect.TypeOf(ds).Elem())
	clone.Elem().Set(reflect.ValueOf(ds).Elem())
	ds = clone.Interface().(Dataset)
	*ds.Describe() = header
	return ds
}
