package formats

import (
	"reflect"

	"github.com/arrayfs/arrayfs/internal/value"
)

// A Dataset is an *Archive, *Records, *Shards, *Array, *Group or *Value.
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
}

// Describe implements Dataset.
func (h *Header) Describe() *Header { return h }

// A Group has named children, which are opened one by one.
type Group struct {
	Header
	Attrs value.Object
	// ID is set where links can form a cycle: the same group has the same ID.
	ID string
	// Names returns the children's own, unescaped names, always in one order.
	Names func() ([]string, error)
	// Child opens a child. For a name that Names lacks it gives fs.ErrNotExist.
	Child func(name string) (Dataset, error)
}

// A Value is plain data.
type Value struct {
	Header
	// Attrs is nil for a format that has none.
	Attrs value.Object
	// Load decodes the data. The tree caches its result.
	Load func() (value.Value, error)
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
