package sampletree

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

const tableName = "table.jsonl"

// leading are the fields that begin every line.
var leading = [...]string{samples.IndexField, samples.KeyField, samples.URLField}

// A table is table.jsonl: the fields that are not binary, for data frames to read.
type table struct {
	view    *view
	leading [len(leading)]samples.Getter
	denied  samples.Denials

	// A format may store a single value as a list of one. singles and lists have
	// the fields that were seen as either, and asLists those that were seen as both.
	singles, lists sync.Map
	asLists        map[string]bool
}

func openTable(ctx context.Context, v *view) (node.Node, error) {
	return v.shared(ctx, tableName, func(context.Context) (node.Node, int64, error) {
		t := &table{view: v}
		return v.newPassFile(&t.denied, t.write), 0, nil
	})
}

// write takes a second pass only if the first shows a column to have two types.
func (t *table) write(ctx context.Context) (_ source.Source, err error) {
	for i, field := range leading {
		if t.leading[i], err = samples.Resolve(ctx, t.view.Set, field); err != nil {
			return nil, err
		}
	}
	t.asLists = map[string]bool{}
	text, err := writeRows(ctx, t.view.View, t.view.path+tableName, t.line)
	for field := range t.lists.Range {
		if _, both := t.singles.Load(field); both {
			t.asLists[field.(string)] = true
		}
	}
	if err != nil || len(t.asLists) == 0 {
		return text, err
	}
	return writeRows(ctx, t.view.View, t.view.path+tableName, t.line)
}

func (t *table) line(ctx context.Context, dst []byte, position int64) ([]byte, error) {
	i := t.view.Index(position)
	fields, err := t.view.Fields(ctx, i)
	if err != nil {
		return nil, err
	}
	line := make(value.Object, 0, len(leading)+len(fields))
	add := func(field string, f samples.Field, err error) error {
		if err != nil {
			return err
		}
		v, err := withoutBinary(ctx, t.unwrap(field, f.Cell))
		if errors.Is(err, errNotUTF8) {
			return source.Unsupportedf(t.view.Shard(i), "%s: sample %d: the field %.80q: %w; save the file as UTF-8, or leave the field out with select/", tableName, i, field, err)
		} else if v != nil {
			t.denied.Add(f.Denied)
			line = line.With(field, v)
		}
		return err
	}
	for at, get := range t.leading {
		f, err := get(ctx, i, samples.NoBinary)
		if err = add(leading[at], f, err); err != nil {
			return nil, err
		}
	}
	for _, field := range fields {
		if slices.Contains(leading[:], field) {
			continue
		}
		f, err := t.view.Field(ctx, i, field, samples.NoBinary)
		if err = add(field, f, err); err != nil {
			return nil, err
		}
	}
	return append(value.Append(dst, line), '\n'), nil
}

// unwrap returns a bare list of one as its value, unless the field is a list in another line.
func (t *table) unwrap(field string, cell formats.Cell) formats.Cell {
	single, seen := samples.Single(cell), &t.lists
	if single != cell {
		seen = &t.singles
	}
	if _, known := seen.Load(field); !known && cell != nil && !isBinary(single) {
		seen.Store(field, true)
	}
	if t.asLists[field] {
		return cell
	}
	return single
}

func isBinary(cell formats.Cell) bool {
	blob, ok := cell.(*formats.Blob)
	return ok && blob.Content != "txt"
}

// errNotUTF8 is for what a format calls text, which must not be left out as if it were binary.
var errNotUTF8 = errors.New("its text is not UTF-8")

// withoutBinary returns nil for bytes, and for a list that holds some. An object loses such keys.
func withoutBinary(ctx context.Context, cell formats.Cell) (value.Value, error) {
	switch c := cell.(type) {
	case *formats.List:
		items := make(value.List, len(c.Items))
		for i, item := range c.Items {
			var err error
			if items[i], err = withoutBinary(ctx, item); err != nil || items[i] == nil && item != nil {
				return nil, err
			}
		}
		return items, nil
	case *formats.Struct:
		fields := value.Object{}
		for _, f := range c.Fields {
			if v, err := withoutBinary(ctx, f.Cell); err != nil {
				return nil, err
			} else if v != nil {
				fields = fields.With(f.Name, v)
			}
		}
		return fields, nil
	}
	if isBinary(cell) {
		return nil, nil
	}
	v, err := samples.Plain(ctx, cell)
	v, ok := strictJSON(v)
	if _, isText := cell.(*formats.Blob); isText && !ok {
		return nil, errNotUTF8
	}
	return v, err
}

// strictJSON makes NaN and the infinities null, and reports false for bytes.
func strictJSON(v value.Value) (_ value.Value, ok bool) {
	switch v := v.(type) {
	case value.Float:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return value.Raw("null"), true
		}
	case value.Text:
		if !utf8.ValidString(string(v)) {
			return nil, false
		}
	case value.List:
		items := make(value.List, len(v))
		for i := range v {
			if items[i], ok = strictJSON(v[i]); !ok {
				return nil, false
			}
		}
		return items, true
	case value.Object:
		pairs := make(value.Object, 0, len(v))
		for _, pair := range v {
			if kept, ok := strictJSON(pair.Value); ok {
				pairs = pairs.With(pair.Key, kept)
			}
		}
		return pairs, true
	}
	return v, true
}
