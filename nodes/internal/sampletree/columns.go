package sampletree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// columnKinds writes a column, by its file's extension.
var columnKinds = map[string]func(*column, context.Context) (source.Source, error){
	".jsonl": (*column).lines,
	".npy":   (*column).array,
}

// A columnDir lists nothing: all in it opens by name. A field whose stored name
// has slashes also opens through directories.
type columnDir struct {
	view *view
	path string // empty, or with a slash at its end
}

func openColumns(_ context.Context, v *view) (node.Node, error) { return &columnDir{view: v}, nil }

func (d *columnDir) Attr(context.Context) (node.Attr, error) { return node.DirAttr(d.view.origin), nil }

func (d *columnDir) List(context.Context, int64, func(node.Entry) bool) error { return nil }

func (d *columnDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	v, extension := d.view, path.Ext(name)
	write := columnKinds[extension]
	// The caller tries a name that ends in ".d" as it is first, which must not cost a search.
	if extension == node.OpenSuffix && columnKinds[path.Ext(strings.TrimSuffix(name, extension))] != nil {
		return nil, fs.ErrNotExist
	}
	if write == nil {
		return d.folder(ctx, name)
	}
	name = d.path + name
	return v.shared(ctx, "columns/"+name, func(ctx context.Context) (node.Node, int64, error) {
		get, err := findColumn(ctx, v.Set, strings.TrimSuffix(name, extension))
		c := &column{view: v, name: v.path + "columns/" + name, get: get}
		return v.newPassFile(&c.denied, func(ctx context.Context) (source.Source, error) { return write(c, ctx) }), 0, err
	})
}

func (d *columnDir) folder(ctx context.Context, name string) (node.Node, error) {
	if has := d.view.Describe().HasFolder; has != nil {
		if found, err := has(ctx, d.path+name); err != nil {
			return nil, err
		} else if found {
			return &columnDir{d.view, d.path + name + "/"}, nil
		}
	}
	return nil, fs.ErrNotExist
}

// findColumn is samples.Resolve with no limit on how late a field may first come.
func findColumn(ctx context.Context, set samples.Set, escaped string) (samples.Getter, error) {
	field := samples.Unescape(escaped)
	stored := func(field string) samples.Getter {
		return func(ctx context.Context, i int64, need samples.Need) (samples.Field, error) {
			return set.Field(ctx, i, field, need)
		}
	}
	if has := set.Describe().HasColumn; has != nil && has(field) {
		return stored(field), nil
	}
	// A record's feature also goes by its path in a sample, which is escaped.
	if path := strings.ReplaceAll(escaped, "~2F", "/"); path != field {
		if get, known, err := samples.Find(ctx, set, path); known || err != nil {
			return get, err
		}
	}
	get, known, err := samples.Find(ctx, set, field)
	if known || err != nil {
		return get, err
	}
	if !set.Describe().Declared {
		var found atomic.Bool
		stop := errors.New("found")
		err = samples.All(set).Scan(ctx, "the search for "+escaped, func(_, i int64) error {
			if f, err := get(ctx, i, samples.Undecoded|samples.Once); err != nil {
				return err
			} else if found.Load() || f.Present() {
				found.Store(true)
				return stop
			}
			return nil
		})
		if found.Load() && !fault.IsTransient(err) {
			return get, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, samples.Unknown(ctx, set, field)
}

// A column is one field of all samples.
type column struct {
	view   *view
	name   string
	get    samples.Getter
	denied samples.Denials
}

func (c *column) field(ctx context.Context, position int64) (samples.Field, error) {
	f, err := c.get(ctx, c.view.Index(position), samples.Once)
	c.denied.Add(f.Denied)
	return f, err
}

// lines writes FIELD.jsonl.
func (c *column) lines(ctx context.Context) (source.Source, error) {
	return writeRows(ctx, c.view.View, c.name, func(ctx context.Context, dst []byte, position int64) ([]byte, error) {
		f, err := c.field(ctx, position)
		if err == nil {
			dst, err = samples.AppendJSON(ctx, dst, f.Cell)
		}
		return append(dst, '\n'), err
	})
}
