package samples

import (
	"context"
	"io/fs"
	"strings"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The names in the directory of a sample that has a file for each field.
const (
	KeyName     = "key.txt"
	FieldPrefix = "sample."
)

// FieldDir shows a sample as an archive's is: key.txt, then "sample." and each of its
// Files. The directory has the mode that it has in base, which set was made from.
func FieldDir(set, base Set, i int64) node.Dir { return &fieldDir{set, base, i} }

type fieldDir struct {
	set, base Set
	index     int64
}

func (d *fieldDir) Attr(ctx context.Context) (node.Attr, error) { return d.base.Dir(d.index).Attr(ctx) }

func (d *fieldDir) key(ctx context.Context) (node.Node, error) {
	key, denied, err := d.set.Key(ctx, d.index)
	if err != nil {
		return nil, err
	}
	return node.NewFile(source.Bytes(KeyName, []byte(key+"\n")), d.set.Describe().Origin.With(source.Origin{Denied: denied})), nil
}

func (d *fieldDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	if field, ok := strings.CutPrefix(name, FieldPrefix); ok {
		return d.set.File(ctx, d.index, field)
	} else if name == KeyName {
		return d.key(ctx)
	}
	return nil, fs.ErrNotExist
}

// List gives key.txt at position 0, and then the files in order.
func (d *fieldDir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	files, err := d.set.Files(ctx, d.index)
	if err != nil {
		return err
	}
	if from == 0 {
		key, _ := d.key(ctx) // Its lookup gives the error.
		if !yield(node.Entry{Name: KeyName, Node: key, Next: 1}) {
			return nil
		}
	}
	for at := max(from, 1); at <= int64(len(files)); at++ {
		if !yield(files[at-1].Entry(FieldPrefix, at+1)) {
			break
		}
	}
	return nil
}

// Entry returns the file as a listing gives it, under its name after prefix.
func (f File) Entry(prefix string, next int64) node.Entry {
	if f.Costly {
		return node.Entry{Name: prefix + f.Name, Next: next}
	}
	return node.Entry{Name: prefix + f.Name, Node: f.Node, Next: next}
}
