package formats

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/members"
	"github.com/arrayfs/arrayfs/internal/source"
)

// maxLinks is how many symbolic links one path may lead through, as on Linux.
const maxLinks = 40

// An Archive is a tree of stored files.
type Archive struct {
	Header
	Members *members.Index
	// Read returns the content of a regular member that is whole. Call Content.
	Read func(file members.File) (source.Source, error)
	// Bundle is set where the content may be a dataset of its own, as a zip file's may.
	Bundle bool
}

// Content returns the bytes of regular entry i of the archive's table t. It is cheap.
func (a *Archive) Content(t *members.Table, i uint32) (source.Source, error) {
	file := members.File{Index: a.Members, Table: t, Number: i}
	if file.Entry().Flags&members.Cut != 0 {
		err := fault.Damagedf("%s: the archive is cut short in this member; fetch or copy it again", file.Name())
		return source.Broken(file.Name(), file.Size(), err), nil
	}
	return a.Read(file)
}

// Dir returns the archive's top directory. It follows the symbolic links that stay inside.
func (a *Archive) Dir() (source.Dir, error) {
	t, err := a.Members.Table()
	if err != nil {
		return nil, err
	}
	return archiveDir{a, t, members.Root}, nil
}

// onlyFolder returns the directory that is all the archive holds at its top.
func (a *Archive) onlyFolder() (source.Dir, bool) {
	t, err := a.Members.Table()
	if err != nil {
		return nil, false
	}
	only := uint32(members.Root)
	for _, i := range t.Children(members.Root) {
		if name := t.Name(i); name == members.MacFolder || name == ".DS_Store" {
			continue
		}
		if only != members.Root || t.Entry(i).Type != members.Directory {
			return nil, false
		}
		only = i
	}
	return archiveDir{a, t, only}, only != members.Root
}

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

func (d archiveDir) Open(name string) (source.Source, error) {
	i, err := d.find(name, members.Regular)
	if err != nil {
		return nil, err
	}
	return d.archive.Content(d.table, i)
}

func (d archiveDir) Sub(name string) (source.Dir, error) {
	i, err := d.find(name, members.Directory)
	if err != nil {
		return nil, err
	}
	return archiveDir{d.archive, d.table, i}, nil
}

func (d archiveDir) find(name string, want members.Type) (uint32, error) {
	w := walk{table: d.table}
	i, found := w.resolve(d.entry, name)
	switch {
	case found && d.table.Entry(i).Type == want:
		return i, nil
	case !found && d.archive.Members.Damaged():
		// It must not pass for absent: a missing chunk would read as zeros.
		return 0, fault.Damagedf("%s: %q may be in the part that is damaged; fetch or copy it again", d.Name(), name)
	case w.depth > 0:
		return 0, fault.Unsupportedf("%s: %q is a symbolic link that leads to nothing in the archive", d.Name(), name)
	}
	return 0, fmt.Errorf("%s: %q: %w", d.Name(), name, fs.ErrNotExist)
}

// A walk follows one path.
type walk struct {
	table *members.Table
	links int // how many it has met
	depth int // how many it is inside of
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

func (d archiveDir) List() ([]source.Entry, error) {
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
	slices.SortFunc(entries, func(a, b source.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}
