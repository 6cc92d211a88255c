// Package samples is the one model of a dataset of samples, whatever stores
// them. Start at Set, which the packages archives and records implement.
//
// A view maps either fields or indexes. Select, Each, Join and WithKey map fields, and
// so are a Set again. A View maps indexes: it is some of a Set's samples, in some
// order. Package sampletree lays a View out as files. All are safe for concurrent use.
package samples

import (
	"context"
	"io/fs"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// MaxCount leaves room, in a position of a listing, for a sample and one of its files.
const MaxCount = 1 << 38

// A Set is the samples of a mounted dataset. Each i is a sample's __index__.
type Set interface {
	// Describe returns what holds for all samples. Nobody changes it.
	Describe() *Header
	// Key returns a sample's key, and the permission bits that it withholds.
	Key(ctx context.Context, i int64) (key string, denied fs.FileMode, err error)
	// Shard returns the file that holds a sample.
	Shard(i int64) source.Source

	// Declares reports whether a schema or a table has the field.
	Declares(field string) bool
	// Fields names the fields that a sample may have, at their top level.
	Fields(ctx context.Context, i int64) ([]string, error)
	// Field returns a stored field or, after a dot, a part of one. Resolve adds
	// the fields that are not stored.
	Field(ctx context.Context, i int64, field string, need Need) (Field, error)

	// Dir returns a sample's directory in samples/, and reads nothing.
	Dir(i int64) node.Dir
	// Files returns a sample's files in flat/, always in one order.
	Files(ctx context.Context, i int64) ([]File, error)
	// File returns one of Files, or fs.ErrNotExist, and reads no other field.
	File(ctx context.Context, i int64, name string) (node.File, error)

	// Window says how many samples to prepare ahead of a reader in order who is at i.
	Window(ctx context.Context, i int64) int64
	// Prepare puts in the cache what reading a sample will need.
	Prepare(ctx context.Context, i int64) error
}

// A Header describes a Set.
type Header struct {
	Env *formats.Env
	// Name is for messages.
	Name  string
	Count int64
	// Origin covers all that the set is made from, bar the modes of single fields.
	Origin source.Origin
	// KeyOrigin withholds what any key does, and so guards a listing of them. It may be deferred.
	KeyOrigin source.Origin
	// Names says what the samples' files are called in flat/.
	Names *Names
	// Declared is set where no sample has a field that Declares does not know.
	Declared bool
	// Classes holds the names of the classes of each field that has some.
	Classes map[string][]string

	// HasFolder, unless nil, reports whether the stored name of a field goes on
	// from this path with a slash. It reads a bounded part of the set.
	HasFolder func(ctx context.Context, path string) (bool, error)
	// HasColumn, unless nil, reports a field that is a column even if no sample has it.
	HasColumn func(field string) bool
}

// A Field is what one sample holds under a name. The zero Field is absent.
type Field struct {
	// Cell is the value. It may be nil if File is set and the need was Undecoded.
	Cell formats.Cell
	// File is set where the field is a whole file, such as an archive's member.
	File node.File
	// Denied holds the permission bits that the field withholds, beyond those of the set.
	Denied fs.FileMode
}

// Present reports whether the sample has the field.
func (f Field) Present() bool { return f.Cell != nil || f.File != nil }

// A Need tells Set.Field what work it may spare. The zero Need is the whole value.
type Need uint8

const (
	// Undecoded is content with a File that has no Cell.
	Undecoded Need = 1 << iota
	// NoBinary lets binary values be null, so that they are not read.
	NoBinary
	// Once says that the sample is not worth keeping in the cache, as in a scan.
	Once
)

// A File is one file of a sample in flat/.
type File struct {
	// Name is what follows the sample's NAME and a dot, such as "jpg" or "label.npy".
	Name string
	Node node.File
	// Costly is set where the node's Attr decodes or fails, so that a listing skips it.
	Costly bool
}

// FailedFile is a file that is listed, but whose every use gives err.
func FailedFile(name string, err error) File {
	return File{Name: name, Node: failed{node.Unreadable(err)}, Costly: true}
}

type failed struct{ err error }

func (f failed) Attr(context.Context) (node.Attr, error)        { return node.Attr{}, f.err }
func (f failed) Content(context.Context) (source.Source, error) { return nil, f.err }
