package nodes

import (
	"context"
	"io/fs"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// openBytes returns what NAME.bytes stands for in dir: the file as an array of uint8.
func (t *Tree) openBytes(ctx context.Context, dir node.Dir, name string) (node.Node, error) {
	if _, ok := dir.(argumentDir); ok { // It has no files, and knows what is wrong with each/audio.bytes.
		return dir.Lookup(ctx, name+node.BytesSuffix)
	}
	child, err := dir.Lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	if link, ok := child.(node.Link); ok {
		attr, _ := link.Attr(ctx)
		return node.NewLink(strings.TrimRight(link.Target(), "/")+node.BytesSuffix, attr.ModTime), nil
	}
	file, ok := child.(node.File)
	if !ok {
		return nil, fs.ErrNotExist
	}
	attr, err := file.Attr(ctx)
	if err != nil {
		return nil, node.Unreadable(err)
	}
	content, err := file.Content(ctx)
	if err != nil {
		return nil, node.Unreadable(err)
	}
	data, err := tiles.Plain(source.MadeFrom(content, attr.Origin()), dtype.Uint8, []int64{attr.Size})
	if err != nil {
		return nil, err
	}
	return t.show(ctx, &formats.Array{Header: formats.Header{Format: "raw"}, Data: data}, site{})
}
