package archives

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// An entry is a place in a shard's table.
type entry struct {
	shard  *shard
	number uint32
}

// The nodes under files/. In a union, a directory is the last shard's that has it.
type (
	directory entry
	file      entry
	link      struct {
		entry
		target string
	}
)

// A topDirectory is files/ itself.
type topDirectory struct{ directory }

// At implements node.LinkScope.
func (d *topDirectory) At(place uint64) node.Dir {
	return &directory{&d.shard.at(place).shards[0], members.Root}
}

func (e entry) attr(ctx context.Context) node.Attr {
	stored := e.shard.loaded(ctx).Entry(e.number)
	if stored.Flags&members.Implied != 0 {
		return node.DirAttr(e.shard.origin)
	}
	return node.Attr{Mode: stored.Mode(), Size: stored.Size, ModTime: stored.Time(e.shard.origin.ModTime)}
}

// attrAsField is attr for a path that does not lead through the member's directories.
func (e entry) attrAsField(ctx context.Context) node.Attr {
	attr := e.attr(ctx)
	if e.shard.archive.Members.Private {
		above, _ := e.shard.loaded(ctx).DeniedAbove(e.number)
		attr.Mode &^= above
	}
	return attr
}

func (e entry) content(ctx context.Context) (source.Source, error) {
	return e.shard.archive.Content(ctx, e.shard.loaded(ctx), e.number)
}

func (e entry) listed(table *members.Table, next int64) node.Entry {
	listed := node.Entry{Name: table.Name(e.number), Next: next}
	switch table.Entry(e.number).Type {
	case members.Directory:
		listed.Type, listed.Node = fs.ModeDir, &directory{e.shard, e.number}
	case members.Symlink:
		listed.Type, listed.Node = fs.ModeSymlink, &link{e, string(table.Extra(e.number))}
	default:
		listed.Node = &file{e.shard, e.number}
	}
	return listed
}

func (f *file) Attr(ctx context.Context) (node.Attr, error) {
	attr := entry(*f).attr(ctx)
	if count, set := f.shard.loaded(ctx).Links(f.number); count > 0 {
		attr.Links, attr.LinkID = count, f.shard.linkID(set)
	}
	return attr, nil
}

func (f *file) Content(ctx context.Context) (source.Source, error) { return entry(*f).content(ctx) }

func (l *link) Attr(ctx context.Context) (node.Attr, error) { return l.attr(ctx), nil }
func (l *link) Target() string                              { return l.target }

func (d *directory) Attr(ctx context.Context) (node.Attr, error) {
	if d.number == members.Root {
		return node.DirAttr(d.shard.origin), nil
	}
	if union := d.shard.union; union != nil && d.shard.loaded(ctx).Entry(d.number).Flags&members.Implied != 0 {
		stored, err := union.Stored(ctx, d.ref())
		return d.entryOf(stored).attr(ctx), err
	}
	return entry(*d).attr(ctx), nil
}

// ProveAbsent implements node.Doubtful.
func (d *directory) ProveAbsent(ctx context.Context, name string) error {
	if d.number != members.Root && len(d.shard.doubtful) > 0 {
		name = d.shard.loaded(ctx).PathIn(d.number, name)
	}
	for _, archive := range d.shard.doubtful {
		if err := archive.ProveAbsent(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Survey implements source.Surveyed.
func (d *directory) Survey(ctx context.Context) (source.Origin, error) {
	attr, err := d.Attr(ctx)
	if err != nil {
		return source.Origin{}, err
	}
	origin := d.shard.origin.With(attr.Origin())
	if d.number != members.Root {
		above, _ := d.shard.loaded(ctx).DeniedAbove(d.number)
		origin.Denied |= above
	}
	listErr := d.list(ctx, 0, func(e entry, _ int64) bool {
		below := e.attr(ctx).Origin()
		if e.shard.loaded(ctx).Entry(e.number).Type == members.Directory {
			below, err = (&directory{e.shard, e.number}).Survey(ctx)
		}
		origin = origin.With(below)
		return err == nil
	})
	return origin, cmp.Or(listErr, err)
}

func (d *directory) ref() members.Ref { return members.Ref{Part: d.shard.number, Entry: d.number} }

func (d *directory) entryOf(ref members.Ref) entry {
	return entry{&d.shard.shards[ref.Part], ref.Entry}
}

func (d *directory) Lookup(ctx context.Context, name string) (node.Node, error) {
	child, found, err := d.find(ctx, name)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fs.ErrNotExist
	}
	return child.listed(child.shard.loaded(ctx), 0).Node, nil
}

func (d *directory) find(ctx context.Context, name string) (child entry, found bool, err error) {
	if union := d.shard.union; union != nil {
		ref, found, err := union.Lookup(ctx, d.ref(), name)
		return d.entryOf(ref), found, err
	}
	table, err := d.shard.table(ctx)
	if err != nil {
		return entry{}, false, err
	}
	number, found := table.Lookup(d.number, name)
	return entry{d.shard, number}, found, nil
}

func (d *directory) List(ctx context.Context, from int64, yield func(node.Entry) bool) (err error) {
	listErr := d.list(ctx, from, func(e entry, next int64) bool {
		err = e.shard.archive.Listable(ctx)
		return err == nil && yield(e.listed(e.shard.loaded(ctx), next))
	})
	return cmp.Or(listErr, err)
}

func (d *directory) list(ctx context.Context, from int64, yield func(e entry, next int64) bool) error {
	if union := d.shard.union; union != nil {
		return union.List(ctx, d.ref(), from, func(_ *members.Table, child members.Ref, next int64) bool {
			return yield(d.entryOf(child), next)
		})
	}
	table, err := d.shard.table(ctx)
	if err != nil {
		return err
	}
	children := table.Children(d.number)
	for i := from; i < int64(len(children)); i++ {
		if !yield(entry{d.shard, children[i]}, i+1) {
			break
		}
	}
	return nil
}
