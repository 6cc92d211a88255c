package records

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// A directory is a folder of a sample. It finds the folder anew in the cache
// for each call, so that it keeps nothing parsed alive.
type directory struct {
	tree   *tree
	sample int64
	path   string // empty for the sample itself, else with a slash after each name
}

func (d *directory) Attr(context.Context) (node.Attr, error) { return node.DirAttr(d.tree.origin), nil }

func (d *directory) open(ctx context.Context) (*sample, folder, error) {
	s, err := d.tree.parse(ctx, d.sample)
	if err != nil {
		return nil, folder{}, err
	}
	f := folder{members: s.root}
	for rest := d.path; rest != "" && err == nil; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		f, err = f.sub(ctx, name)
	}
	return s, f, node.Unreadable(err)
}

func (d *directory) child(name string) *directory {
	return &directory{d.tree, d.sample, d.path + name + "/"}
}

func (d *directory) Lookup(ctx context.Context, name string) (node.Node, error) {
	s, f, err := d.open(ctx)
	switch {
	case err != nil:
		return nil, err
	case d.path == "" && name == s.StoredName && s.Stored != nil:
		return node.NewFile(s.Stored, d.tree.origin), nil
	case d.path == "" && name == jsonName && !s.Opaque:
		return d.newText(name, func(ctx context.Context, s *sample, _ folder) ([]byte, error) { return recordJSON(ctx, s) }), nil
	}
	file, isValue := f.file(ctx, name)
	if !file.isListed() {
		if _, err := f.sub(ctx, name); err == nil {
			return d.child(name), nil
		} else if !isValue || !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return d.fileNode(ctx, s, name, file)
}

// fileNode makes the node for one form of a value.
func (d *directory) fileNode(ctx context.Context, s *sample, name string, file valueFile) (node.File, error) {
	if file.err != nil {
		return nil, file.err
	}
	switch c := single(file.cell).(type) {
	case *formats.Blob:
		if filekind.Fits(c.Content, file.extension) {
			return node.NewFile(c.Data, d.tree.origin), nil
		}
		if c.Numbers != nil && file.extension == "npy" {
			numbers, err := c.Numbers(ctx)
			if err != nil {
				return nil, node.Unreadable(err)
			}
			return node.NewFile(samples.NPY(numbers), d.tree.origin), nil
		}
	case *formats.Numbers:
		if file.extension == "npy" || file.extension == "txt" {
			return d.numbersNode(ctx, s, name, c)
		}
	case *formats.Document:
		if file.extension == documentExtension {
			return d.documentNode(name), nil
		}
	}
	return nil, fs.ErrNotExist
}

// List gives each member two positions: one for its file, one for its directory.
func (d *directory) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	s, f, err := d.open(ctx)
	if err != nil {
		return err
	}
	if s.Opaque && from == 0 {
		yield(node.Entry{Name: s.StoredName, Node: node.NewFile(s.Stored, d.tree.origin), Next: 1})
	}
	for i := from / 2; i < f.listed(); i++ {
		m := f.at(i)
		cell, err := m.value(ctx)
		if extension := extensionOf(cell); extension != "" && from <= 2*i {
			entry := node.Entry{Name: m.stem + "." + extension, Next: 2*i + 1}
			// A file that fails is listed all the same: its lookup gives the error.
			entry.Node, _ = d.fileNode(ctx, s, entry.Name, valueFile{extension, cell, err})
			if !yield(entry) {
				break
			}
		}
		if isFolder(cell) || len(m.children) > 0 {
			entry := node.Entry{Name: f.folderName(ctx, m.stem), Type: fs.ModeDir, Next: 2*i + 2}
			if err == nil {
				entry.Node = d.child(entry.Name)
			}
			if !yield(entry) {
				break
			}
		}
	}
	return nil
}
