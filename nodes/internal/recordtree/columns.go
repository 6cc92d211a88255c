package recordtree

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/column"
)

const columnSuffix, escapedSlash = ".jsonl", "~2F"

// Shells and editors ask every directory for names such as .git, so the search
// for a directory ends after this many records, or bytes of them.
const directoryRecords, directoryBytes = 10_000, 32 << 20

// columns finds features by their path. With no schema only the records tell
// which there are, so it reads them until one has the name, and each just once.
type columns struct {
	tree *tree

	mu sync.Mutex
	// part and next are the first record not yet looked at.
	part int
	next int64
	// records and bytes count those without a schema that were.
	records, bytes int64
	files          map[string]node.File // by path; nil for a directory
}

func (c *columns) find(ctx context.Context, path string) (node.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if file, ok := c.files[path]; ok {
			return file, nil
		}
		if c.part == len(c.tree.parts) || !c.addsDirectories() && !strings.HasSuffix(path, columnSuffix) {
			return nil, fs.ErrNotExist
		}
		if err := c.advance(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *columns) addsDirectories() bool {
	return c.records < directoryRecords && c.bytes < directoryBytes
}

// advance adds the features of one more schema or record.
func (c *columns) advance(ctx context.Context) error {
	part := c.tree.parts[c.part]
	if part.Schema != nil || c.next == part.Count {
		c.add(part.Schema)
		c.part, c.next = c.part+1, 0
		return nil
	}
	r, err := c.tree.row(ctx, c.tree.starts[c.part]+c.next)
	if err != nil {
		return err
	}
	c.add(r.Features)
	c.next, c.records = c.next+1, c.records+1
	if r.Stored != nil {
		c.bytes += r.Stored.Size()
	}
	return nil
}

// add gives each feature a file under its path, and under its name with the
// slashes escaped, which needs no directory.
func (c *columns) add(features []formats.Feature) {
	t := c.tree
	for _, f := range features {
		if !keeps(t.env, f.Name) || strings.Count(f.Name, "/") > maxNameDepth {
			continue
		}
		path := pathOf(f) + columnSuffix
		if c.files[path] != nil {
			continue
		}
		file := column.NewFile(t.env.Cache, "columns/"+path, t.count(), feature{t, f.Name, f.Steps}.appendLine, t.origin)
		c.files[path], c.files[strings.ReplaceAll(path, "/", escapedSlash)] = file, file
		for i := range path {
			if _, known := c.files[path[:i]]; path[i] == '/' && !known && c.addsDirectories() {
				c.files[path[:i]] = nil
			}
		}
	}
}

// A columnDir lists nothing: all in it opens by name.
type columnDir struct {
	columns *columns
	path    string // empty, or with a slash at its end
}

func (d *columnDir) Attr(context.Context) (node.Attr, error) {
	return node.DirAttr(d.columns.tree.origin), nil
}

func (d *columnDir) List(context.Context, int64, func(node.Entry) bool) error { return nil }

func (d *columnDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	// The caller tries a name that ends in ".d" as it is first, which must not cost a pass.
	if strings.HasSuffix(name, columnSuffix+".d") {
		return nil, fs.ErrNotExist
	}
	file, err := d.columns.find(ctx, d.path+name)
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

func (c feature) appendLine(ctx context.Context, dst []byte, sample int64) ([]byte, error) {
	r, err := c.tree.row(ctx, sample)
	if err != nil {
		return nil, err
	}
	for i, f := range slices.Backward(r.Features) {
		if f.Name == c.name && f.Steps == c.steps {
			cell, err := r.cell(ctx, i)
			if err != nil {
				return nil, err
			}
			return appendJSON(ctx, dst, cell)
		}
	}
	if r.env.Spec != nil {
		return nil, r.lacks(c.name)
	}
	return appendJSON(ctx, dst, nil)
}
