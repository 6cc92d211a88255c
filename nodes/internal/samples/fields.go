package samples

import (
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The fields that every sample has, unless a stored field takes the name.
const (
	IndexField = "__index__"
	KeyField   = "__key__"
	URLField   = "__url__"
	ShardField = "__shard__"
	// classSuffix follows the name of a label, for the name of its class.
	classSuffix = ".name"
)

const (
	// probed is how many samples are asked for a field before it counts as unknown.
	probed = 1000
	// A message names at most namedFields fields, of at most namedSamples samples.
	namedFields, namedSamples = 60, 20
)

// A Getter returns one field of sample i.
type Getter func(ctx context.Context, i int64, need Need) (Field, error)

// Resolve returns the getter of a field, stored or not. It fails with
// fault.ErrUsage if none of the first samples has the field and nothing declares it.
func Resolve(ctx context.Context, set Set, field string) (Getter, error) {
	get, known, err := Find(ctx, set, field)
	if err == nil && !known {
		err = Unknown(ctx, set, field)
	}
	return get, err
}

// Find is Resolve, but gives a getter even for a field that is not known.
func Find(ctx context.Context, set Set, field string) (get Getter, known bool, err error) {
	get = func(ctx context.Context, i int64, need Need) (Field, error) { return set.Field(ctx, i, field, need) }
	computed, limit := computedField(set, field), int64(probed)
	if computed != nil {
		limit = 1 // Or __index__ would cost a thousand reads.
	}
	if known, err = isStored(ctx, set, field, limit); !known && computed != nil {
		return computed, true, err
	}
	return get, known, err
}

// isStored reports whether a field is declared, or is in one of the first limit samples.
func isStored(ctx context.Context, set Set, field string, limit int64) (bool, error) {
	if declared := set.Declares(field); declared || set.Describe().Declared {
		return declared, nil
	}
	for i := range min(limit, set.Describe().Count) {
		// Damage is for the reads of that sample to report.
		f, err := set.Field(ctx, i, field, Undecoded|Once)
		if err = cmp.Or(err, ctx.Err()); fault.IsTransient(err) {
			return false, err
		} else if err == nil && f.Present() {
			return true, nil
		}
	}
	return false, nil
}

// Unknown reports a field that the set lacks, and names those that it has.
func Unknown(ctx context.Context, set Set, field string) error {
	names := FieldNames(ctx, set)
	shown := make([]string, min(len(names), namedFields))
	for i := range shown {
		shown[i] = strconv.Quote(names[i])
	}
	if len(names) > len(shown) {
		shown = append(shown, "more")
	}
	return fault.Usagef("there is no field %.80q; the fields are %s", field, strings.Join(append(shown, IndexField, KeyField, URLField, ShardField), ", "))
}

// FieldNames returns the fields of the first few samples, sorted, with those inside them.
func FieldNames(ctx context.Context, set Set) []string {
	found := map[string]bool{}
	for label := range set.Describe().Classes {
		found[label+classSuffix] = true
	}
	for i := range min(namedSamples, set.Describe().Count) {
		fields, _ := set.Fields(ctx, i)
		for _, field := range fields[:min(len(fields), probed)] {
			found[field] = true
			if i > 0 {
				continue
			}
			f, _ := set.Field(ctx, i, field, 0)
			for key := range children(f.Cell) {
				found[field+"."+key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// computedField returns the getter of a field that is not stored, or nil.
func computedField(set Set, field string) Getter {
	switch field {
	case IndexField:
		return func(_ context.Context, i int64, _ Need) (Field, error) {
			data := source.Bytes(IndexField, binary.LittleEndian.AppendUint64(nil, uint64(i)))
			return Field{Cell: &formats.Numbers{Type: dtype.Int64, Data: data}}, nil
		}
	case KeyField:
		return func(ctx context.Context, i int64, _ Need) (Field, error) {
			key, denied, err := set.Key(ctx, i)
			return Field{Cell: text(key), Denied: denied}, err
		}
	case URLField:
		return func(_ context.Context, i int64, _ Need) (Field, error) {
			return Field{Cell: text(set.Shard(i).Name())}, nil
		}
	case ShardField:
		return func(_ context.Context, i int64, _ Need) (Field, error) {
			return Field{Cell: text(shardName(set.Shard(i).Name()))}, nil
		}
	}
	label, ok := strings.CutSuffix(field, classSuffix)
	if classes := set.Describe().Classes[label]; ok && classes != nil {
		return func(ctx context.Context, i int64, need Need) (Field, error) {
			f, err := labelsOf(ctx, set, i, label, need&Once)
			if err != nil {
				return Field{}, err
			}
			labels, err := Plain(ctx, Single(f.Cell))
			return Field{Cell: document(classNames(labels, classes)), Denied: f.Denied}, err
		}
	}
	return nil
}

// labelsOf returns a label. One that lies in a list of structs is no field, and gives a list of labels.
func labelsOf(ctx context.Context, set Set, i int64, label string, need Need) (Field, error) {
	for name, rest := range Splits(label) {
		if f, err := set.Field(ctx, i, name, need|NoBinary); err != nil || f.Present() {
			return Field{Cell: insideEach(f.Cell, rest), Denied: f.Denied}, err
		}
	}
	return Field{}, nil
}

// insideEach is Inside that also goes into each item of a list.
func insideEach(cell formats.Cell, rest string) formats.Cell {
	if rest == "" {
		return cell
	} else if list, ok := cell.(*formats.List); ok {
		items := make([]formats.Cell, len(list.Items))
		for i, item := range list.Items {
			items[i] = insideEach(item, rest)
		}
		return &formats.List{Items: items}
	}
	for name, rest := range Splits(rest[1:]) {
		if child, ok := childOf(cell, name); ok {
			return insideEach(child, rest)
		}
	}
	return nil
}

// shardName takes a source's name, in which a member follows its archive and ": ".
func shardName(name string) string {
	if at := strings.LastIndex(name, ": "); at >= 0 {
		name = name[at+len(": "):]
	}
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return stem
}

// classNames returns the name of a label, or those of a list of labels.
func classNames(labels value.Value, classes []string) value.Value {
	switch label := labels.(type) {
	case value.Int:
		if label >= 0 && int(label) < len(classes) {
			return value.Text(classes[label])
		}
	case value.List:
		names := make(value.List, len(label))
		for i := range label {
			names[i] = classNames(label[i], classes)
		}
		return names
	}
	return nil
}

func text(s string) formats.Cell { return &formats.Document{Value: value.Text(s)} }

// document returns plain data as a cell, which is nil for null.
func document(v value.Value) formats.Cell {
	if v == nil {
		return nil
	}
	return &formats.Document{Value: v}
}

// Splits yields the ways to cut a field into a stored name and what follows its
// dot, the longest name first. The rest begins with that dot, or is empty.
func Splits(field string) iter.Seq2[string, string] {
	return func(yield func(name, rest string) bool) {
		for end := len(field); end >= 0 && yield(field[:end], field[end:]); {
			end = strings.LastIndexByte(field[:end], '.')
		}
	}
}

// Inside returns the part of a cell that rest, as Splits gives it, leads to, or nil.
func Inside(cell formats.Cell, rest string) formats.Cell {
	if rest == "" || cell == nil {
		return cell
	}
	for name, rest := range Splits(rest[1:]) {
		if child, ok := childOf(cell, name); ok {
			return Inside(child, rest)
		}
	}
	return nil
}

// childOf returns the last field of a struct or an object that has a name.
func childOf(cell formats.Cell, name string) (formats.Cell, bool) {
	switch c := cell.(type) {
	case *formats.Struct:
		for _, f := range slices.Backward(c.Fields) {
			if Dotted(f.Name) == name {
				return f.Cell, true
			}
		}
	case *formats.Document:
		object, _ := c.Value.(value.Object)
		for _, pair := range slices.Backward(object) {
			if pair.Key == name {
				return document(pair.Value), true
			}
		}
	}
	return nil, false
}

// children yields the names inside a struct or an object.
func children(cell formats.Cell) iter.Seq[string] {
	var names []string
	switch c := cell.(type) {
	case *formats.Struct:
		for _, f := range c.Fields {
			names = append(names, Dotted(f.Name))
		}
	case *formats.Document:
		object, _ := c.Value.(value.Object)
		for _, pair := range object {
			names = append(names, pair.Key)
		}
	}
	return slices.Values(names)
}

// Dotted returns the field that a feature's name is.
func Dotted(name string) string { return strings.ReplaceAll(name, "/", ".") }

// Single returns the value of a bare list of one, and any other cell as it is.
func Single(cell formats.Cell) formats.Cell {
	switch c := cell.(type) {
	case *formats.List:
		if c.Bare && len(c.Items) == 1 {
			return c.Items[0]
		}
	case *formats.Numbers:
		if c.Bare && len(c.Shape) == 1 && c.Shape[0] == 1 {
			return &formats.Numbers{Type: c.Type, Data: c.Data, TextScale: c.TextScale}
		}
	}
	return cell
}
