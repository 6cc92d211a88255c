package unpickle

import (
	"context"
	"errors"
	"fmt"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// An object is what a pickle builds: nil, a value.Value, *blob, *container,
// *array, *itemType, *storage, global or refusal.
type object any

// A global is a name in a module, such as "numpy.ndarray". It also stands for
// whatever calling it would make, unless it is one of the constructors.
type global string

// A refusal stands for an object that cannot be shown.
type refusal struct{ error }

// An unknownName is the error of a global that would have to be run.
type unknownName global

func (unknownName) Unwrap() error { return fault.ErrUnsupported }

func (n unknownName) Error() string {
	return fmt.Sprintf("it needs Python's %.200q, and arrayfs runs no code; save dicts, lists, numbers, strings and arrays instead", string(n))
}

type containerKind uint8

const (
	list containerKind = iota // or a tuple, or a set
	dict                      // keys and values take turns
	// A box is an array that was made before its content was known, or that
	// cannot be shown. Its one item is that content.
	box
)

type container struct {
	kind     containerKind
	progress progress
	// isNamespace marks a dict of attributes.
	isNamespace bool
	items       []object
	facts       facts
}

func boxed(content object) *container { return &container{kind: box, items: []object{content}} }

// An array is items of one type, which are read only when they are asked for.
type array struct {
	item  dtype.Type
	shape []int64
	// One of these says where the items are.
	packed *packedItems
	view   *storageView
}

// maxShort is the longest string that is kept in memory.
const maxShort = 256

// A blob is a long string or run of bytes.
type blob struct {
	stored source.Source
	// decode, if set, gives the content. It is no longer than what is stored.
	decode func(context.Context) (source.Source, error)
	// isUnicode is set for a str, which may hold lone surrogates.
	isUnicode bool
}

// contentOf returns the bytes of a string, long or short.
func contentOf(ctx context.Context, o object, name string) (source.Source, error) {
	switch o := o.(type) {
	case value.Text:
		return source.Bytes(name, []byte(o)), nil
	case *blob:
		if o.decode != nil {
			return o.decode(ctx)
		}
		return o.stored, nil
	}
	return nil, misfit(o)
}

// textOf reads all of a string.
func textOf(ctx context.Context, o object) (value.Text, error) {
	if text, ok := o.(value.Text); ok {
		return text, nil
	}
	content, err := contentOf(ctx, o, "")
	if err != nil {
		return "", err
	}
	data, err := source.ReadAll(ctx, content, maxText)
	return value.Text(data), err
}

var errMisfit = fault.Unsupportedf("an object is not of the kind that arrayfs expects there")

// misfit explains an argument of the wrong kind.
func misfit(o object) error {
	switch o := o.(type) {
	case global:
		return unknownName(o)
	case refusal:
		return o.error
	}
	return errMisfit
}

// arguments reads a tuple. The first item that is missing or of the wrong kind
// sets err, and gives a zero value.
type arguments struct {
	items []object
	err   error
}

func argumentsOf(tuple object) *arguments {
	if c, ok := tuple.(*container); ok && c.kind == list {
		return &arguments{items: c.items}
	}
	return &arguments{err: misfit(tuple)}
}

// at returns item i, or nil if there is none.
func (a *arguments) at(i int) object {
	if i < len(a.items) {
		return a.items[i]
	}
	return nil
}

func (a *arguments) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func argument[T object](a *arguments, i int) T {
	item, ok := a.at(i).(T)
	if !ok {
		a.fail(misfit(a.at(i)))
	}
	return item
}

// maxCount bounds a length, an offset or a stride, so that it can be turned into bytes.
const maxCount = 1 << 56

func (a *arguments) count(i int) int64 {
	n := argument[value.Int](a, i)
	if n < 0 || n > maxCount {
		a.fail(misfit(nil))
		return 0
	}
	return int64(n)
}

func (a *arguments) counts(i int) []int64 {
	tuple := argumentsOf(a.at(i))
	if len(tuple.items) > tiles.MaxDims {
		a.fail(fault.Unsupportedf("%d axes is past the limit of %d", len(tuple.items), tiles.MaxDims))
		return nil
	}
	counts := make([]int64, len(tuple.items))
	for axis := range counts {
		counts[axis] = tuple.count(axis)
	}
	a.fail(tuple.err)
	return counts
}

// refuse says which call an error came from, unless the error is clear alone.
// A failure on the way says nothing of the object, and ends the load.
func (m *machine) refuse(called global, err error) refusal {
	switch {
	case fault.IsTransient(err):
		m.fail(err)
	case errors.Is(err, errMisfit):
		return refusal{fault.Unsupportedf("%s is called with arguments that arrayfs does not know", called)}
	}
	return refusal{err}
}
