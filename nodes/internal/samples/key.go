package samples

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
)

// keyed is a set whose keys are the values of a field.
type keyed struct {
	Set
	header Header
	field  string
	get    Getter
}

// WithKey takes each sample's key from a field, less its last extension. A
// sample that lacks the field keeps the key that it has.
func WithKey(ctx context.Context, set Set, field string) (Set, error) {
	get, err := Resolve(ctx, set, field)
	if err != nil {
		return nil, err
	}
	k := &keyed{Set: set, header: *set.Describe(), field: field, get: get}
	if k.header.Names = new(Names); k.header.Count > 0 {
		if f, err := get(ctx, 0, Once); err == nil && f.Present() {
			if _, ok, err := keyText(ctx, f.Cell); !ok && err == nil {
				return nil, fault.Usagef("the field %q is neither text nor an integer", field)
			}
		}
	}
	return k, nil
}

func (k *keyed) Describe() *Header { return &k.header }

func (k *keyed) Key(ctx context.Context, i int64) (string, fs.FileMode, error) {
	f, err := k.get(ctx, i, 0)
	if err != nil {
		return "", 0, err
	} else if !f.Present() {
		return node.Number(i), 0, nil
	}
	key, ok, err := keyText(ctx, f.Cell)
	if !ok && err == nil {
		err = fault.Unsupportedf("%s: in sample %d the field %q, which --key names, is neither text nor an integer", k.header.Name, i, k.field)
	}
	return withoutExtension(key), f.Denied, err
}

// keyText returns text as it is written, and an integer's digits.
func keyText(ctx context.Context, cell formats.Cell) (text string, ok bool, err error) {
	s, err := scalarOf(ctx, cell)
	switch s.value.(type) {
	case value.Int, value.Uint, value.Raw:
		if !s.untyped {
			return string(value.Append(nil, s.value)), true, err
		}
	case value.Text:
		return s.text, true, err
	}
	return s.text, s.untyped, err
}

// withoutExtension leaves ".hidden" whole, and an ID such as 2301.00001, since digits are no extension.
func withoutExtension(name string) string {
	if extension := path.Ext(name); extension != lastPart(name) && !isDigits(strings.TrimPrefix(extension, ".")) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
