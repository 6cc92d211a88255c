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

// A Tree is all that a server needs.
type Tree struct {
	*resources.Runtime
	Root Dir
	// OpenInside returns the dataset that a child of dir is.
	OpenInside func(ctx context.Context, dir Dir, name string) (Node, error)
	// Sources is what the user named, without credentials.
	Sources []string
	// Size is the bytes of the sources, as far as opening learned it.
	Size int64
	// Remote is set where any call may wait for a network.
	Remote bool
}

// Lookup returns a child of dir, or else the dataset that NAME.d stands for.
func (t *Tree) Lookup(ctx context.Context, dir Dir, name string) (Node, error) {
	child, err := dir.Lookup(ctx, name)
	if stem, ok := strings.CutSuffix(name, OpenSuffix); ok && stem != "" && Absent(err) {
		return t.OpenInside(ctx, dir, stem)
	}
	return child, err
}

// Absent reports whether err says that a name does not exist.
func Absent(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// PlainlyAbsent reports an absence that has no cause worth logging.
func PlainlyAbsent(err error) bool { return err == fs.ErrNotExist } //nolint:errorlint // wrapping adds the cause

// Unreadable keeps the failure of something that is listed from passing for
// its absence, as when a companion file is missing.
func Unreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Unsupportedf("%s", err.Error())
	}
	return err
}
