package nodes

import (
	"context"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// valueFile opens data.json, whose text lives in the cache.
func (t *Tree) valueFile(v *formats.Value, origin source.Origin) func(context.Context) (node.Node, error) {
	file := &valueFile{v, t.env.Cache, cache.Key{Owner: cache.NewOwner()}, origin}
	return func(context.Context) (node.Node, error) { return file, nil }
}

type valueFile struct {
	value  *formats.Value
	cache  *cache.Cache
	key    cache.Key
	origin source.Origin
}

func (f *valueFile) Content(ctx context.Context) (source.Source, error) {
	return cache.Value(ctx, f.cache, f.key, func(ctx context.Context) (source.Source, int64, error) {
		data, err := f.value.Load(ctx)
		if err != nil {
			return nil, 0, err
		}
		text := value.Document(data)
		return source.Bytes("data.json", text), int64(cap(text)), nil
	})
}

func (f *valueFile) Attr(ctx context.Context) (node.Attr, error) {
	return node.ContentAttr(ctx, f, f.origin)
}
