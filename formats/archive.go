package formats

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// An Archive is a tree of stored files.
type Archive struct {
	Header
	Members *members.Index
	// Read returns the content of a regular member that is whole. Call Content.
	Read func(ctx context.Context, file members.File) (source.Source, error)
	// Confirm, if it is set, compares all of a portable index with the archive.
	// Call Listable.
	Confirm func(context.Context) error
	// Flat opens a Bundle again, with each member at the top under its stored name.
	Flat func(context.Context) (*Archive, error)
	// Bundle is set where the content may be a dataset of its own, as a zip file's may.
	Bundle bool
	// Excerpt is set where Env.Glance left the later members out.
	Excerpt bool
}

// Content returns the bytes of regular entry i of the archive's table t. It is cheap.
func (a *Archive) Content(ctx context.Context, t *members.Table, i uint32) (source.Source, error) {
	return a.content(ctx, members.File{Index: a.Members, Table: t, Number: i})
}

func (a *Archive) content(ctx context.Context, file members.File) (source.Source, error) {
	if file.Entry().Flags&members.Cut != 0 {
		err := fault.Damagedf("%s: the archive is cut short in this member; fetch or copy it again", file.Name())
		return source.Broken(file.Name(), file.Size(), err), nil
	}
	return a.Read(ctx, file)
}

// Listable fails if the table turns out to be another archive's. Call it before
// giving names, or their absence, from the table alone.
func (a *Archive) Listable(ctx context.Context) error {
	if a.Confirm == nil {
		return nil
	}
	return a.Confirm(ctx)
}

// ProveAbsent takes the path of a name that a directory of the table lacks, and
// fails if the archive may hold it all the same.
func (a *Archive) ProveAbsent(ctx context.Context, path string) error {
	if err := a.Members.ProveAbsent(ctx, path); err != nil {
		return err
	}
	return a.Listable(ctx)
}

// Dir returns the archive's top directory. It follows the symbolic links that stay inside.
func (a *Archive) Dir(ctx context.Context) (source.Dir, error) {
	t, err := a.Members.Table(ctx)
	if err != nil {
		return nil, err
	}
	return archiveDir{a, t, members.Root}, nil
}

// onlyFolder returns the directory that is all the archive holds at its top.
func (a *Archive) onlyFolder(ctx context.Context) (source.Dir, bool) {
	t, err := a.Members.Table(ctx)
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
