package items

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Child returns items/, which opens by name. name tells a person which dataset ds is.
func Child(c *cache.Cache, ds formats.Dataset, name func() string, origin source.Origin) node.Child {
	open := sync.OnceValues(func() (node.Node, error) {
		items, err := Of(c, ds)
		if err != nil {
			return nil, fmt.Errorf("%s: items/: %w", name(), err)
		}
		return &dir{items, origin}, nil
	})
	return node.Child{Name: "items", Type: fs.ModeDir, Unlisted: true, Open: func(context.Context) (node.Node, error) { return open() }}
}

type dir struct {
	*Items
	origin source.Origin
}

func (d *dir) Attr(context.Context) (node.Attr, error) { return node.DirAttr(d.origin), nil }

func (d *dir) Lookup(ctx context.Context, name string) (node.Node, error) {
	digits, extension, _ := strings.Cut(name, ".")
	i, isNumber := node.ParseNumber(digits)
	if !isNumber || i >= d.Count() || extension == "" || strings.Contains(extension, ".") {
		return nil, fs.ErrNotExist
	}
	content, kind, err := d.Item(ctx, i)
	if err != nil {
		return nil, node.Unreadable(err)
	}
	if !filekind.Fits(kind, extension) {
		return nil, fs.ErrNotExist
	}
	return file{d, i, content.Size()}, nil
}

// List gives a row that cannot be read as .bin, whose lookup tells why.
func (d *dir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	for i := from; i < d.Count() && ctx.Err() == nil; i++ {
		entry := node.Entry{Name: node.Number(i) + ".bin", Next: i + 1}
		if content, kind, err := d.Item(ctx, i); err == nil {
			entry.Name, entry.Node = node.Number(i)+"."+kind, file{d, i, content.Size()}
		} else if fault.IsTransient(err) {
			return err
		}
		if !yield(entry) {
			return nil
		}
	}
	return ctx.Err()
}

// A file holds none of its row, which may lie in the cache.
type file struct {
	dir          *dir
	number, size int64
}

func (f file) Attr(ctx context.Context) (node.Attr, error) {
	return node.FileAttr(ctx, f.size, f.dir.origin)
}

func (f file) Content(ctx context.Context) (source.Source, error) {
	row, err := f.dir.rows.Row(ctx, f.number)
	if err != nil {
		return nil, err
	}
	return source.Section(row, 0, f.size), nil
}
