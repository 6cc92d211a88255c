package archivetree

import (
	"cmp"
	"context"
	"io/fs"
	"math/big"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/column"
)

const (
	// maxCell bounds a field that becomes a line of a column.
	maxCell = 64 << 20
	// maxDigits bounds an integer, as Python's int does.
	maxDigits = 4300
	// maxColumns is how many columns are remembered. Each holds a few bytes for a block of lines.
	maxColumns = 256
)

type decoder func(data []byte) (value.Value, error)

// decoders go by a field's last extension, as WebDataset's do.
var decoders = map[string]decoder{
	"cls": parseInteger, "cls2": parseInteger, "index": parseInteger, "inx": parseInteger, "id": parseInteger,
	"txt": parseText, "text": parseText, "transcript": parseText,
	"json": value.ParseJSON, "jsn": value.ParseJSON,
	"msg": value.ParseMsgpack, "mp": value.ParseMsgpack,
	"cbor": value.ParseCBOR,
}

func parseText(data []byte) (value.Value, error) { return value.Text(data), nil }

func parseInteger(data []byte) (value.Value, error) {
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n), nil
	}
	if len(text) <= maxDigits {
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return value.Raw(n.String()), nil
		}
	}
	return nil, fault.Damagedf("%.40q is no integer", text)
}

// columns is the directory columns/, whose files open by name.
type columns struct {
	*tree
	mu    sync.Mutex
	files map[string]node.File
}

func (c *columns) Attr(context.Context) (node.Attr, error)                  { return node.DirAttr(c.origin), nil }
func (c *columns) List(context.Context, int64, func(node.Entry) bool) error { return nil }

func (c *columns) Lookup(_ context.Context, name string) (node.Node, error) {
	field, ok := strings.CutSuffix(name, ".jsonl")
	if !ok {
		return nil, fs.ErrNotExist
	}
	cell := cellOf(field)
	if cell == nil {
		return nil, fault.Missingf("columns/%q: a column is __key__, __url__, or a field in lower case that ends in "+
			"cls, cls2, index, inx, id, txt, text, transcript, json, jsn, msg, mp or cbor", name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files[name] == nil {
		if c.files == nil || len(c.files) == maxColumns {
			c.files = map[string]node.File{}
		}
		c.files[name] = c.newColumn(name, cell)
	}
	return c.files[name], nil
}

// A cell gives a sample's value in one column, and what files/ withholds of it.
// The sample's table is loaded.
type cell func(ctx context.Context, s sample) (v value.Value, denied fs.FileMode, err error)

func cellOf(field string) cell {
	switch field {
	case "__key__":
		return func(ctx context.Context, s sample) (value.Value, fs.FileMode, error) {
			_, denied, err := s.denied(ctx)
			return value.Text(s.shard.loaded(ctx).AppendKey(nil, s.number)), denied, cmp.Or(err, s.shard.archive.Listable(ctx))
		}
	case "__url__":
		return func(_ context.Context, s sample) (value.Value, fs.FileMode, error) {
			return value.Text(s.shard.archive.Members.Source.Name()), 0, nil
		}
	}
	decode := decoders[field[strings.LastIndexByte(field, '.')+1:]]
	if decode == nil || field != strings.ToLower(field) && strings.ToValidUTF8(field, "") == field {
		return nil
	}
	return func(ctx context.Context, s sample) (value.Value, fs.FileMode, error) {
		f := s.field(s.shard.loaded(ctx), field)
		if f == nil {
			return nil, 0, s.shard.archive.Listable(ctx)
		}
		attr, err := f.Attr(ctx)
		if err != nil {
			return nil, 0, err
		}
		v, err := decodeField(ctx, f, decode)
		return v, source.Denies(attr.Mode), err
	}
}

func decodeField(ctx context.Context, f node.File, decode decoder) (value.Value, error) {
	content, err := f.Content(ctx)
	if err != nil {
		return nil, err
	}
	data, err := source.ReadAll(ctx, content, maxCell)
	if err != nil {
		return nil, err
	}
	v, err := decode(data)
	if err != nil {
		return nil, withName(content, err)
	}
	return v, nil
}

// newColumn returns a file that withholds what any of its cells does. Its size
// takes a pass over them all, and so is known before its mode is asked for.
func (t *tree) newColumn(name string, cell cell) node.File {
	var denied atomic.Uint32
	line := func(ctx context.Context, dst []byte, i int64) ([]byte, error) {
		s := t.sample(i)
		if _, err := s.shard.table(ctx); err != nil {
			return nil, err
		}
		v, own, err := cell(ctx, s)
		if uint32(own)&^denied.Load() != 0 {
			denied.Or(uint32(own))
		}
		return value.Append(dst, v), err
	}
	cells := source.DeferredOrigin(func(context.Context) (source.Origin, error) {
		return source.Origin{Denied: fs.FileMode(denied.Load())}, nil
	})
	return column.NewFile(t.env.Cache, name, t.samples(), line, t.origin.With(cells))
}
