package node

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
)

// OpenSuffix, added to a name, opens that file or directory as a dataset.
const OpenSuffix = ".d"

// BytesSuffix, added to a name, opens that file as an array of uint8.
const BytesSuffix = ".bytes"

// A Tree is all that a server or a command needs.
type Tree struct {
	*resources.Runtime
	Root Dir
	// OpenInside returns the dataset that a child of dir is.
	OpenInside func(ctx context.Context, dir Dir, name string) (Node, error)
	// OpenBytes returns the array of the bytes of a child of dir.
	OpenBytes func(ctx context.Context, dir Dir, name string) (Node, error)
	// Sources is what the user named, without credentials.
	Sources []string
	// Size, unless nil, returns the bytes that the sources take up, or 0 if that is unknown.
	Size func(context.Context) (int64, error)
	// Remote is set where any call may wait for a network.
	Remote bool
	// Hints says what there is to type in the directory at a path.
	Hints func(dir string) (Hints, error)

	// Inputs and Export need datasets.CommandOptions.TrackFiles.
	Inputs Inputs
	// Export returns the part of the tree at a path, as it is copied out.
	Export func(top string) (Exportable, error)
	// SaveIndexes writes portable indexes, and returns how many files they describe.
	SaveIndexes func(context.Context) (int, error)
}

// Hints are the outputs and the views of a dataset, most of which no listing shows.
type Hints struct {
	Outputs []string
	Views   []ViewHint
	// Shards counts those of a dataset that has read only its first, which is at the path FirstShard below it.
	Shards     int
	FirstShard string
	// Excerpt is set where only the start of the archive, or of that shard, was read.
	Excerpt bool
}

// A ViewHint is a view with an argument, and what it gives.
type ViewHint struct{ Example, Help string }

// Inputs are the local files that a tree is made of.
type Inputs interface {
	// Uses reports whether writing to a local path would change one of them.
	Uses(local string) bool
	// StopTracking ends the cost of remembering them, for a tree that is served for long.
	StopTracking()
}

// A Handle, embedded in a public type, leads TreeOf to a Tree and adds no exported name to that type.
type Handle struct{ target *Tree }

// NewHandle returns a handle on t.
func NewHandle(t *Tree) Handle { return Handle{t} }

func (h Handle) tree() *Tree { return h.target }

// TreeOf returns the Tree behind a *nodes.Tree.
func TreeOf(public interface{ tree() *Tree }) *Tree { return public.tree() }

// Lookup returns a child of dir, or else the dataset that NAME.d or NAME.bytes stands for.
func (t *Tree) Lookup(ctx context.Context, dir Dir, name string) (Node, error) {
	child, err := dir.Lookup(ctx, name)
	if stem, ok := strings.CutSuffix(name, OpenSuffix); ok && stem != "" && Absent(err) {
		return t.OpenInside(ctx, dir, stem)
	}
	if stem, ok := strings.CutSuffix(name, BytesSuffix); ok && stem != "" && Absent(err) {
		return t.OpenBytes(ctx, dir, stem)
	}
	return child, err
}

// Absent reports whether err says that a name does not exist.
func Absent(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// PlainlyAbsent reports whether err is fs.ErrNotExist itself, with no cause to log.
func PlainlyAbsent(err error) bool { return err == fs.ErrNotExist } //nolint:errorlint // wrapping adds the cause

// Unreadable turns fs.ErrNotExist into an error of another kind. A name that is listed
// but cannot be read, as when a companion file is missing, must not give ENOENT.
func Unreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Unsupportedf("%s", err.Error())
	}
	return err
}
