package archivetree

import (
	"io/fs"

	"github.com/arrayfs/arrayfs/internal/members"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/source"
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

func (e entry) attr() node.Attr {
	stored := e.shard.loaded().Entry(e.number)
	if stored.Flags&members.Implied != 0 {
		return node.DirAttr(e.shard.origin)
	}
	return node.Attr{Mode: stored.Mode(), Size: stored.Size, ModTime: stored.Time()}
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
	return entry(*d).attr(), nil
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

func (d *directory) List(from int64, yield func(node.Entry) bool) error {
	if union := d.shard.union; union != nil {
		return union.List(d.ref(), from, func(table *members.Table, child members.Ref, next int64) bool {
			return yield(d.entryOf(child).listed(table, next))
		})
	}
	table, err := d.shard.table()
	if err != nil {
		return err
	}
	children := table.Children(d.number)
	for i := from; i < int64(len(children)); i++ {
		if !yield(entry{d.shard, children[i]}.listed(table, i+1)) {
			break
		}
	}
	return nil
}
