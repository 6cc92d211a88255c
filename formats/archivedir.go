package formats

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxLinks is how many symbolic links one path may lead through, as on Linux.
const maxLinks = 40

// An archiveDir is a directory of an archive that holds one dataset, as a source.Dir.
type archiveDir struct {
	archive *Archive
	table   *members.Table
	entry   uint32
}

func (d archiveDir) Name() string {
	if d.entry == members.Root {
		return d.archive.Members.Source.Name()
	}
	return d.archive.Members.Source.Name() + ": " + d.table.Path(d.entry)
}

// Traits implements source.Described.
func (d archiveDir) Traits() source.Traits {
	return source.Traits{Origin: source.TraitsOf(d.archive.Members.Source).Origin}
}

// Survey implements source.Surveyed. Nothing changes unless the archive does.
func (d archiveDir) Survey(context.Context) (source.Origin, error) { return d.Traits().Origin, nil }

func (d archiveDir) Open(ctx context.Context, name string) (source.Source, error) {
	i, err := d.find(ctx, name, members.Regular)
	if err != nil {
		return nil, err
	}
	return d.archive.content(ctx, members.File{Index: d.archive.Members, Table: d.table, Number: i, Bundled: true})
}

func (d archiveDir) Sub(ctx context.Context, name string) (source.Dir, error) {
	i, err := d.find(ctx, name, members.Directory)
	if err != nil {
		return nil, err
	}
	return archiveDir{d.archive, d.table, i}, nil
}

func (d archiveDir) find(ctx context.Context, name string, want members.Type) (uint32, error) {
	w := walk{table: d.table, lackedIn: d.entry, lacked: name}
	i, found := d.table.Lookup(d.entry, name) // A flat archive's names may hold slashes.
	if !found || d.table.Entry(i).Type == members.Symlink {
		i, found = w.resolve(d.entry, name)
	}
	if found && d.table.Entry(i).Type == want {
		return i, nil
	}
	if !found {
		if err := d.archive.ProveAbsent(ctx, d.table.PathIn(w.lackedIn, w.lacked)); err != nil {
			return 0, err
		}
	}
	if w.depth > 0 {
		return 0, fault.Unsupportedf("%s: %q is a symbolic link that leads to nothing in the archive", d.Name(), name)
	}
	return 0, fmt.Errorf("%s: %q: %w", d.Name(), name, fs.ErrNotExist)
}

// A walk follows one path.
type walk struct {
	table *members.Table
	links int // how many it has met
	depth int // how many it is inside of

	// The directory at which it stopped, and the name that this lacks.
	lackedIn uint32
	lacked   string
}

func (w *walk) resolve(at uint32, name string) (uint32, bool) {
	if path.IsAbs(name) {
		return 0, false
	}
	for part := range strings.SplitSeq(name, "/") {
		next, found := w.table.Lookup(at, part)
		switch {
		case part == "" || part == ".":
			continue
		case part == ".." && w.depth > 0 && at != members.Root:
			next, found = w.table.Parent(at), true
		case found && w.table.Entry(next).Type == members.Symlink:
			next, found = w.follow(next)
		}
		if !found {
			w.lackedIn, w.lacked = at, part
			return 0, false
		}
		at = next
	}
	return at, true
}

func (w *walk) follow(link uint32) (uint32, bool) {
	w.depth++
	if w.links++; w.links > maxLinks {
		return 0, false
	}
	target, found := w.resolve(w.table.Parent(link), string(w.table.Extra(link)))
	if found {
		w.depth--
	}
	return target, found
}

func (d archiveDir) List(ctx context.Context) ([]source.Entry, error) {
	if err := d.archive.Listable(ctx); err != nil {
		return nil, err
	}
	children := d.table.Children(d.entry)
	entries := make([]source.Entry, len(children))
	for at, i := range children {
		name, w := d.table.Name(i), walk{table: d.table}
		if d.table.Entry(i).Type == members.Symlink {
			if target, found := w.follow(i); found {
				i = target
			}
		}
		entries[at] = source.Entry{Name: name, IsDir: d.table.Entry(i).Type == members.Directory}
	}
	slices.SortFunc(entries, source.ByName)
	return entries, nil
}
