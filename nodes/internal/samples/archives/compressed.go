package archives

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/arrayfs/arrayfs/formats/webdataset"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

const (
	// maxHeld is the longest field that is decompressed into memory at once. A
	// longer one is read as a stream.
	maxHeld = 16 << 20
	// heldCost and streamCost are about what the cache holds besides the content.
	heldCost, streamCost = 256, 1 << 20
)

// decompressed is the content of a compressed field.
type decompressed entry

// Costly implements samples.Costly.
func (*decompressed) Costly() {}

func (d *decompressed) Attr(ctx context.Context) (node.Attr, error) {
	content, err := d.Content(ctx)
	if err != nil {
		return node.Attr{}, err
	}
	attr := entry(*d).attrAsField(ctx)
	attr.Size = content.Size()
	return attr, nil
}

func (d *decompressed) Content(ctx context.Context) (source.Source, error) {
	key := cache.Key{Owner: d.shard.fields, Index: int64(d.shard.number)<<32 | int64(d.number)}
	return cache.Value(ctx, d.shard.env.Cache, key, d.decompress)
}

func (d *decompressed) decompress(ctx context.Context) (content source.Source, cost int64, err error) {
	stored, err := entry(*d).content(ctx)
	if err != nil {
		return nil, 0, err
	}
	_, c := webdataset.SplitCompression(d.shard.loaded(ctx).Field(d.number))
	if stored.Size() <= maxHeld {
		var held bytes.Buffer
		if _, err := held.ReadFrom(io.LimitReader(stream.NewReader(c.Codec, source.NewReader(ctx, stored)), maxHeld+1)); err != nil {
			return nil, 0, withName(stored, err)
		}
		if held.Len() <= maxHeld {
			return source.MadeFrom(source.Bytes(stored.Name(), held.Bytes()), source.TraitsOf(stored).Origin), int64(held.Cap()) + heldCost, nil
		}
	}
	if content, err = d.shard.env.Streams.Open(stored, c.Codec, -1); err != nil {
		return nil, 0, err
	}
	_, err = source.Measure(ctx, content)
	return content, streamCost, err
}

// withName names the source of an error, unless the error does.
func withName(src source.Source, err error) error {
	if strings.HasPrefix(err.Error(), src.Name()) {
		return err
	}
	return fmt.Errorf("%s: %w", src.Name(), err)
}
