// Package column makes a file with a line for each sample, in bounded memory.
package column

import (
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Line appends line i to dst, without its newline. It is called from several
// goroutines, and must give the same bytes each time.
type Line func(dst []byte, i int64) ([]byte, error)

// NewFile returns a file of count lines, which is written when its size is
// first asked for. After a failure the next call tries again.
func NewFile(c *cache.Cache, name string, count int64, line Line, origin source.Origin) node.File {
	return &file{origin: origin, write: func() (source.Source, error) { return newText(c, name, count, line) }}
}

type file struct {
	origin source.Origin
	write  func() (source.Source, error)
	text   lazy.Value[source.Source]
}

func (f *file) Attr() (node.Attr, error)        { return node.ContentAttr(f, f.origin) }
func (f *file) Content() (source.Source, error) { return f.text.Get(f.write) }
