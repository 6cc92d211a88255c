// Package column makes a file with a line for each sample, in bounded memory.
package column

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Line appends line i to dst, without its newline. It is called from several
// goroutines, and must give the same bytes each time.
type Line func(ctx context.Context, dst []byte, i int64) ([]byte, error)

// NewFile returns a file of count lines, which is written when its size is
// first asked for. After a failure the next call tries again.
func NewFile(c *cache.Cache, name string, count int64, line Line, origin source.Origin) node.File {
	return &file{origin: origin, write: func(ctx context.Context) (source.Source, error) { return newText(ctx, c, name, count, line) }}
}

type file struct {
	origin source.Origin
	write  func(context.Context) (source.Source, error)
	text   lazy.Value[source.Source]
}

func (f *file) Attr(ctx context.Context) (node.Attr, error) {
	return node.ContentAttr(ctx, f, f.origin)
}
func (f *file) Content(ctx context.Context) (source.Source, error) { return f.text.Get(ctx, f.write) }
