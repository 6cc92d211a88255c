// Package packed reads a file of MessagePack or CBOR as a Value.
package packed

import (
	"bytes"
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Msgpack is one MessagePack value.
var Msgpack = &formats.Format{
	Name:       "msgpack",
	Extensions: []string{".msgpack", ".msg", ".mp", ".mpk"},
	Leaf:       true,
	Sniff:      msgpack.sniff,
	Open:       msgpack.open,
}

// CBOR is one CBOR item (RFC 8949).
var CBOR = &formats.Format{Name: "cbor", Extensions: []string{".cbor"}, Leaf: true, Sniff: sniffCBOR, Open: cbor.open}

const (
	maxSize = 1 << 30
	// maxSniffed is the longest file that is parsed to see what it is.
	maxSniffed = 1 << 20
	// cborMagic is a tag that a writer may put first.
	cborMagic = "\xd9\xd9\xf7"
)

type encoding struct {
	parse func(data []byte) (value.Value, error)
	// The first byte of a short map that is not empty, and of a short string, is in these ranges.
	maps, strings [2]byte
}

var (
	msgpack = encoding{value.ParseMsgpack, [2]byte{0x81, 0x8f}, [2]byte{0xa1, 0xbf}}
	cbor    = encoding{value.ParseCBOR, [2]byte{0xa1, 0xb7}, [2]byte{0x61, 0x77}}
)

func sniffCBOR(ctx context.Context, in formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte(cborMagic)) {
		return formats.Sure
	}
	return cbor.sniff(ctx, in, head)
}

// sniff knows a record, a map with text keys, by its parsing to the very end.
func (e encoding) sniff(ctx context.Context, in formats.Input, head []byte) formats.Match {
	within := func(b byte, bounds [2]byte) bool { return bounds[0] <= b && b <= bounds[1] }
	if len(head) > 2 && within(head[0], e.maps) && within(head[1], e.strings) && in.File.Size() <= maxSniffed {
		if _, err := e.parseFile(ctx, in.File); err == nil {
			return formats.Likely
		}
	}
	return formats.IfNamed
}

// open parses the file, since nothing less shows that it is whole.
func (e encoding) open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	if _, err := e.load(ctx, env, in.File); err != nil {
		return nil, err
	}
	return &formats.Value{Load: func(ctx context.Context) (value.Value, error) { return e.load(ctx, env, in.File) }}, nil
}

func (e encoding) load(ctx context.Context, env *formats.Env, src source.Source) (value.Value, error) {
	if src.Size() > maxSize {
		return nil, source.Unsupportedf(src, "%d bytes is past the limit of %d for one value", src.Size(), maxSize)
	}
	const growth = 8 // about how much larger parsed values are
	ctx, done, err := env.Cache.Work(ctx, growth*src.Size())
	if err != nil {
		return nil, err
	}
	defer done()
	return e.parseFile(ctx, src)
}

func (e encoding) parseFile(ctx context.Context, src source.Source) (v value.Value, err error) {
	err = source.View(ctx, src, 0, src.Size(), func(data []byte) (err error) {
		if v, err = e.parse(data); err != nil {
			return fmt.Errorf("%s: %w", src.Name(), err)
		}
		return nil
	})
	return v, err
}
