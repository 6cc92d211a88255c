package nodes

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

type fileInfo struct {
	name string
	attr node.Attr
}

func infoOf(ctx context.Context, name string, n node.Node) (fs.FileInfo, error) {
	attr, err := n.Attr(ctx)
	if err != nil {
		return nil, node.Unreadable(err)
	}
	return fileInfo{path.Base(name), attr}, nil
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.attr.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.attr.Mode }
func (i fileInfo) ModTime() time.Time { return i.attr.ModTime }
func (i fileInfo) IsDir() bool        { return i.attr.Mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

// opened is what open files and directories share.
type opened struct{ info fs.FileInfo }

func (o opened) Stat() (fs.FileInfo, error) { return o.info, nil }
func (o opened) Close() error               { return nil }

func (t *Tree) openNode(ctx context.Context, name string, n node.Node) (fs.File, error) {
	info, err := infoOf(ctx, name, n)
	if err != nil {
		return nil, err
	}
	if dir, ok := n.(node.Dir); ok {
		return &openDir{opened: opened{info}, tree: t, name: name, dir: dir}, nil
	}
	return openFile{opened{info}, io.NewSectionReader(fileReader{t, name, n.(node.File), info.Size()}, 0, info.Size())}, nil
}

type openFile struct {
	opened
	*io.SectionReader
}

type fileReader struct {
	tree *Tree
	name string
	file node.File
	size int64
}

func (r fileReader) ReadAt(p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, r.size, func(p []byte, off int64) error {
		return r.tree.request("read", r.name, func(ctx context.Context) error {
			content, err := r.file.Content(ctx)
			if err == nil {
				err = source.ReadFull(ctx, content, p, off)
			}
			return node.Unreadable(err)
		})
	})
}

type entryFilter func(ctx context.Context, name string) bool

type openDir struct {
	opened
	tree *Tree
	name string
	dir  node.Dir
	next int64
	// keep, if it is set, says which entries to list.
	keep entryFilter
}

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.name, Err: syscall.EISDIR}
}

func (d *openDir) ReadDir(n int) (entries []fs.DirEntry, err error) {
	err = d.tree.request("readdir", d.name, func(ctx context.Context) error {
		return cmp.Or(node.Unreadable(d.dir.List(ctx, d.next, func(entry node.Entry) bool {
			if d.next = entry.Next; d.keep == nil || d.keep(ctx, entry.Name) {
				entry.Name = strings.Clone(entry.Name) // It may lie in an index, which Close unmaps.
				entries = append(entries, dirEntry{d, entry})
			}
			return (n <= 0 || len(entries) < n) && ctx.Err() == nil
		})), ctx.Err())
	})
	if err == nil && n > 0 && len(entries) == 0 {
		err = io.EOF
	}
	return entries, err
}

type dirEntry struct {
	parent *openDir
	entry  node.Entry
}

func (e dirEntry) Name() string      { return e.entry.Name }
func (e dirEntry) IsDir() bool       { return e.entry.Type.IsDir() }
func (e dirEntry) Type() fs.FileMode { return e.entry.Type }

func (e dirEntry) Info() (info fs.FileInfo, err error) {
	err = e.parent.tree.request("lstat", path.Join(e.parent.name, e.entry.Name), func(ctx context.Context) (err error) {
		child := e.entry.Node
		if child == nil {
			if child, err = e.parent.dir.Lookup(ctx, e.entry.Name); err != nil {
				return err
			}
		}
		info, err = infoOf(ctx, e.entry.Name, child)
		return err
	})
	return info, err
}
