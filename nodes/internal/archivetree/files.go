package archivetree

import (
	"cmp"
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
	link      entry
)

// A topDirectory is files/ itself.
type topDirectory struct{ directory }

// At implements node.LinkScope.
func (d *topDirectory) At(place uint64) node.Dir {
	return &directory{&d.shard.at(place).shards[0], members.Root}
}

func (e entry) attr() node.Attr {
	stored := e.shard.loaded().Entry(e.number)
	if stored.Flags&members.Implied != 0 {
		return node.DirAttr(e.shard.origin)
	}
	return node.Attr{Mode: stored.Mode(), Size: stored.Size, ModTime: stored.Time()}
}

// attrAsField is attr for a path that does not lead through the member's directories.
func (e entry) attrAsField() node.Attr {
	attr := e.attr()
	if e.shard.archive.Members.Private {
		above, _ := e.shard.loaded().DeniedAbove(e.number)
		attr.Mode &^= above
	}
	return attr
}

func (e entry) content() (source.Source, error) {
	return e.shard.archive.Content(e.shard.loaded(), e.number)
}

func (e entry) listed(table *members.Table, next int64) node.Entry {
	listed := node.Entry{Name: table.Name(e.number), Next: next}
	switch table.Entry(e.number).Type {
	case members.Directory:
		listed.Type, listed.Node = fs.ModeDir, &directory{e.shard, e.number}
	case members.Symlink:
		listed.Type, listed.Node = fs.ModeSymlink, &link{e.shard, e.number}
	default:
		listed.Node = &file{e.shard, e.number}
	}
	return listed
}

func (f *file) Attr() (node.Attr, error) {
	attr := entry(*f).attr()
	if count, set := f.shard.loaded().Links(f.number); count > 0 {
		attr.Links, attr.LinkID = count, f.shard.linkID(set)
	}
	return attr, nil
}

func (f *file) Content() (source.Source, error) { return entry(*f).content() }

func (l *link) Attr() (node.Attr, error) { return entry(*l).attr(), nil }
func (l *link) Target() string           { return string(l.shard.loaded().Extra(l.number)) }

func (d *directory) Attr() (node.Attr, error) {
	if d.number == members.Root {
		return node.DirAttr(d.shard.origin), nil
	}
	if union := d.shard.union; union != nil && d.shard.loaded().Entry(d.number).Flags&members.Implied != 0 {
		stored, err := union.Stored(d.ref())
		return d.entryOf(stored).attr(), err
	}
	return entry(*d).attr(), nil
}

// ProveAbsent implements node.Doubtful.
func (d *directory) ProveAbsent(name string) error {
	if d.number != members.Root && len(d.shard.doubtful) > 0 {
		name = d.shard.loaded().PathIn(d.number, name)
	}
	for _, archive := range d.shard.doubtful {
		if err := archive.ProveAbsent(name); err != nil {
			return err
		}
	}
	return nil
}

// Survey implements source.Surveyed.
func (d *directory) Survey() (source.Origin, error) {
	attr, err := d.Attr()
	if err != nil {
		return source.Origin{}, err
	}
	origin := d.shard.origin.With(attr.Origin())
	if d.number != members.Root {
		above, _ := d.shard.loaded().DeniedAbove(d.number)
		origin.Denied |= above
	}
	listErr := d.list(0, func(e entry, _ int64) bool {
		below := e.attr().Origin()
		if e.shard.loaded().Entry(e.number).Type == members.Directory {
			below, err = (&directory{e.shard, e.number}).Survey()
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

func (d *directory) Lookup(name string) (node.Node, error) {
	child, found, err := d.find(name)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fs.ErrNotExist
	}
	return child.listed(child.shard.loaded(), 0).Node, nil
}

func (d *directory) find(name string) (child entry, found bool, err error) {
	if union := d.shard.union; union != nil {
		ref, found, err := union.Lookup(d.ref(), name)
		return d.entryOf(ref), found, err
	}
	table, err := d.shard.table()
	if err != nil {
		return entry{}, false, err
	}
	number, found := table.Lookup(d.number, name)
	return entry{d.shard, number}, found, nil
}

func (d *directory) List(from int64, yield func(node.Entry) bool) (err error) {
	listErr := d.list(from, func(e entry, next int64) bool {
		err = e.shard.archive.Listable()
		return err == nil && yield(e.listed(e.shard.loaded(), next))
	})
	return cmp.Or(listErr, err)
}

func (d *directory) list(from int64, yield func(e entry, next int64) bool) error {
	if union := d.shard.union; union != nil {
		return union.List(d.ref(), from, func(_ *members.Table, child members.Ref, next int64) bool {
			return yield(d.entryOf(child), next)
		})
	}
	table, err := d.shard.table()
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
