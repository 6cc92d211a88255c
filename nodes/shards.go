package nodes

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const shardsName = "shards"

func (t *Tree) layOutShards(ctx context.Context, shards *formats.Shards, origin source.Origin) (*datasetDir, error) {
	if shards.IsLazy() {
		return t.layOutLazily(ctx, shards, origin)
	}
	return t.layOutWhole(ctx, shards, origin, t.shardsChild(shards, origin))
}

func (t *Tree) layOutWhole(ctx context.Context, shards *formats.Shards, origin source.Origin, each node.Child) (*datasetDir, error) {
	parts, err := shards.Parts(ctx)
	if err != nil {
		return nil, err
	}
	return t.layOutSamples(ctx, shards, parts, origin.With(shards.Origin), each)
}

// shardsChild returns shards/, in which each shard is laid out when it is entered.
func (t *Tree) shardsChild(shards *formats.Shards, origin source.Origin) node.Child {
	return node.Ready(shardsName, node.Lazy(origin, func(ctx context.Context) (node.Dir, error) {
		return nest(shards.Names, origin, func(i int, name string) []node.Child {
			own := origin
			if !shards.IsLazy() {
				part, _ := shards.Part(ctx, i) // It is open.
				own = formats.OriginOf(part)
			}
			return []node.Child{node.Ready(name, node.Lazy(own, func(ctx context.Context) (node.Dir, error) { return t.layOutShard(ctx, shards, i) }))}
		}), nil
	}))
}

func (t *Tree) layOutShard(ctx context.Context, shards *formats.Shards, i int) (node.Dir, error) {
	part, err := shards.Part(ctx, i)
	if err != nil {
		return nil, err
	}
	if warnings := part.Describe().Warnings; shards.IsLazy() && i > 0 {
		t.report(warnings)
		if err := t.refuseDamage(warnings); err != nil {
			return nil, err
		}
	}
	return t.layOut(ctx, part, site{})
}

// layOutLazily gives the directory the names that its first shard has. So a listing, or a name
// that is absent, waits for nothing. All but shards/ open every shard when they are entered or read.
func (t *Tree) layOutLazily(ctx context.Context, shards *formats.Shards, origin source.Origin) (*datasetDir, error) {
	each := t.shardsChild(shards, origin)
	d, err := t.layOutSamples(ctx, shards, []formats.Dataset{shards.First}, origin, each)
	if err != nil {
		return nil, err
	}
	// Whether --join fits shows only with all the shards.
	d.archives, d.fields, d.warnings = nil, &fieldUse{keyErr: d.fields.keyErr}, shards.Warnings
	whole := &wholeShards{open: func(ctx context.Context) (*datasetDir, error) {
		all, err := shards.Whole(ctx)
		if err != nil {
			return nil, err
		}
		dir, err := t.layOutWhole(ctx, all, origin, each)
		if err != nil {
			return nil, err
		}
		t.report(dir.warnings[len(shards.Warnings):])
		return dir, t.refuseDamage(dir.warnings)
	}}
	top := d.Dir.(*node.Fixed)
	for i, child := range top.Children {
		if child.Name != shardsName {
			top.Children[i].Open, top.Children[i].Costly = whole.child(child, top.Origin), !child.Type.IsDir()
		}
	}
	return d, nil
}

// wholeShards is the directory that lazy shards have once all are open.
type wholeShards struct {
	open func(context.Context) (*datasetDir, error)
	dir  lazy.Value[*datasetDir]
}

func (w *wholeShards) child(like node.Child, origin source.Origin) func(context.Context) (node.Node, error) {
	find := func(ctx context.Context) (node.Node, error) {
		dir, err := w.dir.Get(ctx, w.open)
		if err != nil {
			return nil, node.Unreadable(err)
		}
		return dir.Lookup(ctx, like.Name)
	}
	return func(ctx context.Context) (node.Node, error) {
		if _, ready := w.dir.Peek(); ready || like.Type != fs.ModeDir || like.Unlisted {
			return find(ctx)
		}
		return node.Lazy(origin, func(ctx context.Context) (node.Dir, error) {
			found, err := find(ctx)
			dir, _ := found.(node.Dir)
			return dir, err
		}), nil
	}
}

// refuseDamage is --strict for what is opened after mounting.
func (t *Tree) refuseDamage(warnings []error) error {
	if i := slices.IndexFunc(warnings, isDamage); i >= 0 && t.strict {
		return fmt.Errorf("--strict refuses a damaged source: %w", warnings[i])
	}
	return nil
}
