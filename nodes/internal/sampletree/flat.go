package sampletree

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// fileBits is the part of a position in a listing that counts a sample's files.
const fileBits = 24

// A flatDir holds every file of every sample of a view.
type flatDir struct{ *view }

func openFlat(_ context.Context, v *view) (node.Node, error) { return flatDir{v}, nil }

// Attr withholds what any key does, since a listing shows them all.
func (d flatDir) Attr(ctx context.Context) (node.Attr, error) {
	origin, err := d.Describe().KeyOrigin.Resolve(ctx)
	return node.DirAttr(d.origin.With(origin)), err
}

func (d flatDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	stem, rest, ok := strings.Cut(name, ".")
	if !ok || stem == "" {
		return nil, fs.ErrNotExist
	}
	i, found, err := samples.FindName(ctx, d.Set, stem)
	if err != nil {
		return nil, node.Unreadable(err)
	} else if !found {
		return nil, fs.ErrNotExist
	}
	position, found := d.Position(i)
	if !found {
		return nil, fs.ErrNotExist
	}
	d.Hint(ctx, position)
	file, err := d.File(ctx, i, rest)
	return d.Follow(position, file), err
}

func (d flatDir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	first := from & (1<<fileBits - 1)
	for position := from >> fileBits; position < d.Count(); position, first = position+1, 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		d.HintListing(ctx, position)
		i := d.Index(position)
		name, err := samples.NameOf(ctx, d.Set, i)
		if err != nil {
			return node.Unreadable(err)
		}
		files, err := d.Files(ctx, i)
		if err != nil {
			return node.Unreadable(err)
		} else if len(files) >= 1<<fileBits {
			return source.Unsupportedf(d.Shard(i), "sample %d is past the limit of %d files", i, 1<<fileBits)
		}
		name += "."
		for at := first; at < int64(len(files)); at++ {
			if !yield(files[at].Entry(name, position<<fileBits+at+1)) {
				return nil
			}
		}
	}
	return nil
}

// A groupsDir is by/FIELD/, which has a flat directory for each value.
type groupsDir struct {
	view   *view
	groups *samples.Groups
}

func openGroups(ctx context.Context, v *view, path, argument string) (node.Node, int64, error) {
	groups, err := v.By(ctx, samples.Unescape(argument))
	if err != nil {
		return nil, 0, err
	}
	if h := v.Describe(); groups.Lacking > 0 {
		h.Env.Log.Warnf("%s: %q leaves out %d of %d samples, which lack that field", h.Name, v.path+path, groups.Lacking, v.Count())
	}
	size := indexSize * v.Count()
	for _, name := range groups.Names {
		size += int64(len(name)) + 3*indexSize
	}
	return &groupsDir{v.below(path, v.View, groups.Denied), groups}, size, nil
}

func (d *groupsDir) Attr(context.Context) (node.Attr, error) { return node.DirAttr(d.view.origin), nil }

func (d *groupsDir) group(g int) node.Node {
	return flatDir{d.view.below(d.groups.Names[g], d.groups.View(g), 0)}
}

func (d *groupsDir) Lookup(_ context.Context, name string) (node.Node, error) {
	if g, found := slices.BinarySearch(d.groups.Names, name); found {
		return d.group(g), nil
	}
	return nil, fs.ErrNotExist
}

func (d *groupsDir) List(_ context.Context, from int64, yield func(node.Entry) bool) error {
	for g := from; g < int64(len(d.groups.Names)); g++ {
		if !yield(node.Entry{Name: d.groups.Names[g], Type: fs.ModeDir, Node: d.group(int(g)), Next: g + 1}) {
			break
		}
	}
	return nil
}
