package node

import (
	"context"
	"io/fs"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Child is an entry of a Fixed directory, made when it is asked for.
type Child struct {
	Name string
	// Type is fs.ModeDir, fs.ModeSymlink or 0.
	Type fs.FileMode
	Open func(context.Context) (Node, error)
	// Unlisted children open by name only.
	Unlisted bool
	// Optional children are listed only if they open.
	Optional bool
	// Costly is set where Open or the node's Attr decodes, so that a listing skips both.
	Costly bool
}

// Ready is a Child whose node exists already.
func Ready(name string, n Node) Child {
	return Child{Name: name, Type: TypeOf(n), Open: func(context.Context) (Node, error) { return n, nil }}
}

// Fixed is a directory of a few children.
type Fixed struct {
	Origin   source.Origin
	Children []Child
}

// Attr implements Node.
func (d *Fixed) Attr(context.Context) (Attr, error) { return DirAttr(d.Origin), nil }

// Lookup implements Dir.
func (d *Fixed) Lookup(ctx context.Context, name string) (Node, error) {
	for _, child := range d.Children {
		if child.Name == name {
			return child.Open(ctx)
		}
	}
	return nil, fs.ErrNotExist
}

// List implements Dir. A child that fails to open is listed all the same, unless it
// is Optional: its lookup gives the error.
func (d *Fixed) List(ctx context.Context, from int64, yield func(Entry) bool) error {
	for i := from; i < int64(len(d.Children)); i++ {
		child := d.Children[i]
		if child.Unlisted {
			continue
		}
		entry := Entry{Name: child.Name, Type: child.Type, Next: i + 1}
		if !child.Costly {
			if n, err := child.Open(ctx); err == nil {
				entry.Node = n
			} else if child.Optional {
				continue
			}
		}
		if !yield(entry) {
			break
		}
	}
	return nil
}
