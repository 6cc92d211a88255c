package nodes

import (
	"context"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
)

var (
	_ fs.StatFS     = (*Tree)(nil)
	_ fs.ReadLinkFS = (*Tree)(nil)
)

// maxLinks is how many symbolic links one path may lead through, as on Linux.
const maxLinks = 40

// recentDirs is how many directories a tree remembers by their paths.
const recentDirs = 2048

// Open implements fs.FS. A file is also an io.ReaderAt and an io.Seeker. Links
// are followed as long as they stay in the tree. A name need not be UTF-8.
func (t *Tree) Open(name string) (fs.File, error) {
	return at(t, "open", name, true, func(ctx context.Context, n node.Node) (fs.File, error) { return t.openNode(ctx, name, n) })
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	return at(t, "stat", name, true, func(ctx context.Context, n node.Node) (fs.FileInfo, error) { return infoOf(ctx, name, n) })
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	return at(t, "lstat", name, false, func(ctx context.Context, n node.Node) (fs.FileInfo, error) { return infoOf(ctx, name, n) })
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	return at(t, "readlink", name, false, func(_ context.Context, n node.Node) (string, error) {
		if link, ok := n.(node.Link); ok {
			return strings.Clone(link.Target()), nil // It may lie in an index, which Close unmaps.
		}
		return "", fs.ErrInvalid
	})
}

// at is a request that calls use with the node at a path.
func at[T any](t *Tree, op, name string, follow bool, use func(context.Context, node.Node) (T, error)) (result T, err error) {
	err = t.request(op, name, func(ctx context.Context) error {
		if !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
			return fs.ErrInvalid
		}
		n, _, err := (&walk{tree: t}).resolve(ctx, name, follow)
		if err == nil {
			result, err = use(ctx, n)
		}
		return err
	})
	return result, err
}

// request runs one io/fs call, which Close cancels and waits for.
func (t *Tree) request(op, name string, work func(context.Context) error) error {
	if err := t.served.Do(work); err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// A walk follows one path.
type walk struct {
	tree  *Tree
	links int
}

// resolve returns the node at a path, and the path to it that has no links.
func (w *walk) resolve(ctx context.Context, name string, follow bool) (node.Node, string, error) {
	if name == "." {
		return w.tree.served.Root, ".", nil
	}
	if dir, ok := w.tree.recent.Get(name); ok {
		return dir, name, nil
	}
	parentName, base := ".", name
	if cut := strings.LastIndexByte(name, '/'); cut >= 0 {
		parentName, base = name[:cut], name[cut+1:]
	}
	parent, real, err := w.resolve(ctx, parentName, true)
	dir, isDir := parent.(node.Dir)
	switch {
	case err != nil:
		return nil, "", err
	case !isDir:
		return nil, "", fault.Missingf("%w", syscall.ENOTDIR)
	case base == "" || base == ".":
		return dir, real, nil
	case base == "..":
		if real == "." {
			return nil, "", errLeavesTree
		}
		return w.resolve(ctx, path.Dir(real), true)
	}
	child, err := w.tree.served.Lookup(ctx, dir, base)
	switch child := child.(type) {
	case node.Dir:
		w.tree.recent.Add(path.Join(real, base), child)
	case node.Link:
		if follow {
			return w.follow(ctx, real, child.Target())
		}
	}
	return child, path.Join(real, base), err
}

var errLeavesTree = fault.Missingf("a symbolic link leads out of the tree")

func (w *walk) follow(ctx context.Context, dir, target string) (node.Node, string, error) {
	if w.links++; w.links > maxLinks {
		return nil, "", syscall.ELOOP
	} else if path.IsAbs(target) {
		return nil, "", errLeavesTree
	}
	return w.resolve(ctx, dir+"/"+target, true)
}
