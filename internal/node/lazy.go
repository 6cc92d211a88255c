package node

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Lazy is a directory that opens when it is first entered. If that fails it is
// still a directory, in which everything fails, and the next entry tries again.
func Lazy(origin source.Origin, open func(context.Context) (Dir, error)) Dir {
	return &lazyDir{origin: origin, open: open}
}

type lazyDir struct {
	origin source.Origin
	open   func(context.Context) (Dir, error)
	dir    lazy.Value[Dir]
}

func (d *lazyDir) Attr(context.Context) (Attr, error) { return DirAttr(d.origin), nil }

func (d *lazyDir) opened(ctx context.Context) (Dir, error) {
	dir, err := d.dir.Get(ctx, d.open)
	if err != nil {
		return nil, Unreadable(err)
	}
	return dir, nil
}

func (d *lazyDir) Lookup(ctx context.Context, name string) (Node, error) {
	dir, err := d.opened(ctx)
	if err != nil {
		return nil, err
	}
	return dir.Lookup(ctx, name)
}

func (d *lazyDir) List(ctx context.Context, from int64, yield func(Entry) bool) error {
	dir, err := d.opened(ctx)
	if err != nil {
		return err
	}
	return dir.List(ctx, from, yield)
}

// Resolve returns the directory behind a Lazy one, and any other as it is.
func Resolve(ctx context.Context, dir Dir) (Dir, error) {
	if d, ok := dir.(*lazyDir); ok {
		return d.opened(ctx)
	}
	return dir, nil
}
