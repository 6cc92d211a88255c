package nodes

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A mirrorDir shows a directory that is no dataset as it is, with NAME.d
// beside each container. It lists the directory once, when first asked to.
type mirrorDir struct {
	tree    *Tree
	dir     source.Dir
	attr    node.Attr
	entries lazy.Value[[]source.Entry]
	// listedInsides are the names that dir itself lists and that end in .d.
	listedInsides lazy.Value[map[string]bool]
}

// mirror returns the node that shows a place unchanged.
func (t *Tree) mirror(place source.Place) node.Node {
	if place.File == nil {
		return &mirrorDir{tree: t, dir: place.Dir, attr: storedAttr(place.Dir, ".", node.DirAttr(source.OriginOfDir(place.Dir)))}
	}
	return &mirrorFile{place}
}

// storedAttr adds the mode and time that dir stores for a name, if it does.
func storedAttr(dir source.Dir, name string, attr node.Attr) node.Attr {
	if linked, ok := dir.(source.Linked); ok {
		if info, err := linked.Lstat(name); err == nil && info.Mode().Type() == attr.Mode.Type() {
			attr.Mode, attr.ModTime = info.Mode(), info.ModTime()
		}
	}
	return attr
}

type mirrorFile struct{ source.Place }

func (f *mirrorFile) Content(context.Context) (source.Source, error) { return f.File, nil }

func (f *mirrorFile) Attr(ctx context.Context) (node.Attr, error) {
	attr, err := node.FileAttr(ctx, f.File.Size(), f.Origin())
	return storedAttr(f.Dir, f.Base, attr), err
}

func (d *mirrorDir) Attr(context.Context) (node.Attr, error) { return d.attr, nil }

// Backing implements backed.
func (d *mirrorDir) Backing() (source.Dir, error) { return d.dir, nil }

func (d *mirrorDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	if link, ok := d.link(ctx, name); ok {
		return link, nil
	}
	place, err := source.Find(ctx, d.dir, name)
	if err == nil && (place.File != nil || !d.opensOnlyByName(ctx, name)) {
		return d.tree.mirror(place), nil
	} else if err != nil && !node.Absent(err) {
		return nil, err
	}
	if stem, ok := strings.CutSuffix(name, node.OpenSuffix); ok && d.tree.datasets.IsContainer(source.Entry{Name: stem}) {
		place, err := source.Find(ctx, d.dir, stem)
		if err == nil && d.tree.datasets.IsContainer(source.Entry{Name: stem, IsDir: place.File == nil}) {
			return d.tree.lazyInside(place), nil
		} else if link, ok := d.link(ctx, stem); ok {
			return d.insideLink(ctx, stem, link), nil
		}
	}
	return nil, fs.ErrNotExist
}

// opensOnlyByName reports a NAME.d that a local directory has but does not list,
// because that directory is itself in an arrayfs mount. Showing those would make the tree infinite.
func (d *mirrorDir) opensOnlyByName(ctx context.Context, name string) bool {
	if _, isLocal := d.dir.(source.Linked); !isLocal || !strings.HasSuffix(name, node.OpenSuffix) {
		return false
	}
	listed, err := d.listedInsides.Get(ctx, func(ctx context.Context) (map[string]bool, error) {
		entries, err := d.dir.List(ctx)
		names := map[string]bool{}
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name, node.OpenSuffix) {
				names[entry.Name] = true
			}
		}
		return names, err
	})
	return err == nil && !listed[name]
}

// link returns the symbolic link of that name. With FollowLinks one that leads
// to a file is shown as the file, as a Hugging Face cache needs.
func (d *mirrorDir) link(ctx context.Context, name string) (node.Link, bool) {
	linked, ok := d.dir.(source.Linked)
	if !ok {
		return nil, false
	}
	info, err := linked.Lstat(name)
	if err != nil || info.Mode().Type() != fs.ModeSymlink {
		return nil, false
	}
	if d.tree.env.FollowLinks {
		if _, err := d.dir.Open(ctx, name); err == nil {
			return nil, false
		}
	}
	target, err := linked.Readlink(name)
	return node.NewLink(target, info.ModTime()), err == nil
}

// insideLink returns NAME.d for a link. Outside the source its target has no
// NAME.d to lead to, so there it is a directory that fails and says why.
func (d *mirrorDir) insideLink(ctx context.Context, name string, link node.Link) node.Node {
	attr, _ := link.Attr(ctx)
	place, err := source.Find(ctx, d.dir, name)
	switch {
	case err == nil && (d.tree.env.FollowLinks || source.InHubCache(d.dir)):
		return d.tree.lazyInside(place)
	case errors.Is(err, fault.ErrUnsupported):
		return node.Lazy(attr.Origin(), func(context.Context) (node.Dir, error) { return nil, err })
	}
	return linkInside(ctx, link)
}

func (d *mirrorDir) listing(ctx context.Context) ([]source.Entry, error) {
	real, err := d.dir.List(ctx)
	if err != nil {
		return nil, err
	}
	entries := make([]source.Entry, 0, len(real))
	for _, entry := range real {
		entries = append(entries, entry)
		inside := source.Entry{Name: entry.Name + node.OpenSuffix, IsDir: true}
		_, taken := slices.BinarySearchFunc(real, inside, source.ByName)
		if !taken && d.tree.datasets.IsContainer(entry) {
			entries = append(entries, inside)
		}
	}
	return entries, nil
}

func (d *mirrorDir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	entries, err := d.entries.Get(ctx, d.listing)
	if err != nil {
		return err
	}
	_, isLocal := d.dir.(source.Linked)
	for i := from; i < int64(len(entries)); i++ {
		entry := node.Entry{Name: entries[i].Name, Next: i + 1}
		if entries[i].IsDir {
			entry.Type = fs.ModeDir
		}
		if isLocal { // elsewhere a lookup may cost a request
			if child, err := d.Lookup(ctx, entry.Name); err == nil {
				entry.Node, entry.Type = child, node.TypeOf(child)
			}
		}
		if !yield(entry) {
			break
		}
	}
	return nil
}

// sideBySide shows sources that are not one dataset as a mirrored directory would.
func (t *Tree) sideBySide(places []source.Place, origin source.Origin) node.Dir {
	origin.Denied = 0 // Each source keeps its own mode, as in a directory.
	return nest(source.DistinctNames(places), origin, func(i int, name string) []node.Child {
		place := places[i]
		children := []node.Child{node.Ready(name, t.mirror(place))}
		inside := node.Ready(name+node.OpenSuffix, t.lazyInside(place))
		if !t.datasets.IsContainer(source.Entry{Name: place.Base, IsDir: place.File == nil}) {
			inside.Unlisted, inside.Open = true, func(ctx context.Context) (node.Node, error) { return t.inside(ctx, place) }
		}
		return append(children, inside)
	})
}
