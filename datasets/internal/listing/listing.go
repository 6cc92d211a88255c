// Package listing searches the files below a source.Dir. It lists each directory
// once, and those of one level at the same time, so a remote folder costs a round
// trip for each level. Start at New. A Tree is safe for concurrent use.
package listing

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// MaxDirs is the usual limit on the directories that a Tree lists. It also ends a walk through links that form a cycle.
const MaxDirs = 200_000

// A Tree is a directory and all below it. Paths are clean and relative, and the top is ".".
type Tree struct {
	top     source.Dir
	maxDirs int64
	listed  atomic.Int64
	dirs    sync.Map // path to *directory
}

type directory struct {
	dir     lazy.Value[source.Dir]
	entries lazy.Value[answer]
}

// An answer is a listing, or a refusal that another try would meet too.
type answer struct {
	entries []source.Entry
	err     error
}

// New returns the tree of top, which fails rather than list more than maxDirs directories.
func New(top source.Dir, maxDirs int64) *Tree { return &Tree{top: top, maxDirs: maxDirs} }

// Name tells a person which folder this is.
func (t *Tree) Name() string { return t.top.Name() }

func (t *Tree) at(name string) *directory {
	d, _ := t.dirs.LoadOrStore(name, new(directory))
	return d.(*directory)
}

func (t *Tree) dir(ctx context.Context, name string) (source.Dir, error) {
	if name == "." {
		return t.top, nil
	}
	return t.at(name).dir.Get(ctx, func(ctx context.Context) (source.Dir, error) { return t.top.Sub(ctx, name) })
}

// List returns the entries of a directory, sorted by name. The caller does not change them.
func (t *Tree) List(ctx context.Context, name string) ([]source.Entry, error) {
	a, err := t.at(name).entries.Get(ctx, func(ctx context.Context) (a answer, _ error) {
		if a.entries, a.err = t.list(ctx, name); fault.IsTransient(a.err) {
			return a, a.err
		}
		return a, nil
	})
	return a.entries, cmp.Or(err, a.err)
}

func (t *Tree) list(ctx context.Context, name string) ([]source.Entry, error) {
	if t.listed.Add(1) > t.maxDirs {
		return nil, fault.Unsupportedf("%s: it is past the limit of %d folders; name the shards with a glob", t.Name(), t.maxDirs)
	}
	if _, listed := t.at(path.Dir(name)).entries.Peek(); listed && t.lacks(ctx, name) {
		return nil, fs.ErrNotExist
	}
	dir, err := t.dir(ctx, name)
	if err != nil {
		return nil, err
	}
	entries, err := dir.List(ctx)
	// A web server answers the same for a directory that it lacks and for one that it does not list.
	if err != nil && !fault.IsTransient(err) && t.lacks(ctx, name) {
		return nil, fs.ErrNotExist
	}
	return entries, err
}

// lacks reports a directory that its parent's listing does not have.
func (t *Tree) lacks(ctx context.Context, name string) bool {
	if name == "." {
		return false
	}
	entries, err := t.List(ctx, path.Dir(name))
	_, found := slices.BinarySearchFunc(entries, source.Entry{Name: path.Base(name)}, source.ByName)
	return err == nil && !found || errors.Is(err, fs.ErrNotExist)
}

// Open returns a file. It asks the Dir that listed the file, which then needs no request.
func (t *Tree) Open(ctx context.Context, name string) (place source.Place, err error) {
	if place.Dir, err = t.dir(ctx, path.Dir(name)); err != nil {
		return place, err
	}
	place.Base = path.Base(name)
	place.File, err = place.Dir.Open(ctx, place.Base)
	return place, err
}

// Listed returns the place of a file that its directory lists, with no File. For any other name it has no Dir either.
func (t *Tree) Listed(ctx context.Context, name string) (place source.Place) {
	entries, _ := t.List(ctx, path.Dir(name))
	if i, found := slices.BinarySearchFunc(entries, source.Entry{Name: path.Base(name)}, source.ByName); found && !entries[i].IsDir {
		place.Dir, _ = t.dir(ctx, path.Dir(name)) // It has been listed.
		place.Base = path.Base(name)
	}
	return place
}

// Has reports whether there is a file of that name. A directory that cannot be listed is asked for it.
func (t *Tree) Has(ctx context.Context, name string) (bool, error) {
	_, err := t.List(ctx, path.Dir(name))
	if err == nil || fault.IsTransient(err) {
		return err == nil && t.Listed(ctx, name).Dir != nil, err
	}
	if _, err = t.Open(ctx, name); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil, err
}

// Level returns the paths of the files and of the directories in dirs whose names keep accepts.
// A directory that is absent holds nothing.
func (t *Tree) Level(ctx context.Context, dirs []string, keep func(source.Entry) bool) (files, subs []string, err error) {
	listings := make([][]source.Entry, len(dirs))
	err = workers.UntilError(ctx, len(dirs), workers.Network, func(i int) (err error) {
		if listings[i], err = t.List(ctx, dirs[i]); errors.Is(err, fs.ErrNotExist) && dirs[i] != "." {
			return nil
		}
		return err
	})
	for i, entries := range listings {
		for _, entry := range entries {
			switch {
			case !keep(entry):
			case !entry.IsDir:
				files = append(files, path.Join(dirs[i], entry.Name))
			case entry.Name != "lost+found": // Only root may enter it.
				subs = append(subs, path.Join(dirs[i], entry.Name))
			}
		}
	}
	return files, subs, err
}

// Below is Level for the files at any depth. They are in no order.
func (t *Tree) Below(ctx context.Context, dirs []string, keep func(source.Entry) bool) (all []string, err error) {
	for len(dirs) > 0 {
		var files []string
		if files, dirs, err = t.Level(ctx, dirs, keep); err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}
