package recordtree

import (
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/column"
)

const columnSuffix = ".jsonl"

// columns finds features by their path. With no schema only the records tell
// which there are, so it reads them until one has the name, and each just once.
type columns struct {
	tree *tree

	mu    sync.Mutex
	next  int64                // the first sample not yet looked at
	files map[string]node.File // by path; nil for a directory
}

func (c *columns) find(path string) (node.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if file, ok := c.files[path]; ok {
			return file, nil
		}
		if c.next >= c.tree.count() {
			return nil, fs.ErrNotExist
		}
		r, err := c.tree.row(c.next)
		if err != nil {
			return nil, err
		}
		for _, f := range r.Features {
			if r.keeps(f.Name) && strings.Count(f.Name, "/") <= maxNameDepth {
				c.add(f)
			}
		}
		if c.next++; r.part.Uniform {
			c.next += r.part.Count - 1
		}
	}
}

func (c *columns) add(f formats.Feature) {
	path := pathOf(f) + columnSuffix
	if c.files[path] != nil {
		return
	}
	t := c.tree
	c.files[path] = column.NewFile(t.env.Cache, "columns/"+path, t.count(), feature{t, f.Name, f.Steps}.appendLine, t.origin)
	for i := range path {
		if _, known := c.files[path[:i]]; path[i] == '/' && !known {
			c.files[path[:i]] = nil
		}
	}
}

// A columnDir lists nothing: all in it opens by name.
type columnDir struct {
	columns *columns
	path    string // empty, or with a slash at its end
}

func (d *columnDir) Attr() (node.Attr, error) { return node.DirAttr(d.columns.tree.origin), nil }

func (d *columnDir) List(int64, func(node.Entry) bool) error { return nil }

func (d *columnDir) Lookup(name string) (node.Node, error) {
	// The caller tries a name that ends in ".d" as it is first, which must not cost a pass.
	if strings.HasSuffix(name, columnSuffix+".d") {
		return nil, fs.ErrNotExist
	}
	file, err := d.columns.find(d.path + name)
	switch {
	case err != nil:
		return nil, err
	case file == nil:
		return &columnDir{d.columns, d.path + name + "/"}, nil
	}
	return file, nil
}

// A feature is what one column holds, a line for each sample.
type feature struct {
	tree  *tree
	name  string
	steps bool
}

func (c feature) appendLine(dst []byte, sample int64) ([]byte, error) {
	r, err := c.tree.row(sample)
	if err != nil {
		return nil, err
	}
	for i, f := range slices.Backward(r.Features) {
		if f.Name == c.name && f.Steps == c.steps {
			cell, err := r.cell(i)
			if err != nil {
				return nil, err
			}
			return appendJSON(dst, cell)
		}
	}
	if r.env.Spec != nil {
		return nil, r.lacks(c.name)
	}
	return appendJSON(dst, nil)
}
