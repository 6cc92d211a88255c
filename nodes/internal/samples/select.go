package samples

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A selection is a set with some fields kept and renamed.
type selection struct {
	Set
	header  Header
	choices []choice
	owner   cache.Owner // of files that were made, by sample and choice
}

type choice struct {
	name, field string
	get         Getter
}

// Select keeps the fields that an argument such as jpg=image.bytes,txt names.
func Select(ctx context.Context, set Set, argument string) (Set, error) {
	s := &selection{Set: set, header: *set.Describe(), owner: cache.NewOwner()}
	s.header.Classes, s.header.HasFolder, s.header.HasColumn = map[string][]string{}, nil, nil
	for item := range strings.SplitSeq(argument, ",") {
		name, field, renames := strings.Cut(item, "=")
		if !renames {
			field = name
		}
		c := choice{name: Dotted(Unescape(name)), field: Unescape(field)}
		if c.name == "" || strings.IndexByte(c.name, 0) >= 0 {
			return nil, fault.Usagef("%.80q is neither FIELD nor NAME=FIELD, as in select/jpg=image.bytes,txt", item)
		} else if s.find(c.name) >= 0 {
			return nil, fault.Usagef("it gives the name %.80q twice", c.name)
		}
		var err error
		if c.get, err = Resolve(ctx, set, c.field); err != nil {
			return nil, err
		}
		for label, classes := range set.Describe().Classes {
			if rest, ok := strings.CutPrefix(label, c.field); ok && (rest == "" || rest[0] == '.') {
				s.header.Classes[c.name+rest] = classes
			}
		}
		s.choices = append(s.choices, c)
	}
	return s, nil
}

func (s *selection) find(name string) int {
	return slices.IndexFunc(s.choices, func(c choice) bool { return c.name == name })
}

func (s *selection) Describe() *Header    { return &s.header }
func (s *selection) Dir(i int64) node.Dir { return FieldDir(s, s.Set, i) }

func (s *selection) Declares(field string) bool {
	for name, rest := range Splits(field) {
		if at := s.find(name); at >= 0 {
			return rest == "" || s.Set.Declares(s.choices[at].field+rest)
		}
	}
	return false
}

func (s *selection) Fields(context.Context, int64) ([]string, error) {
	names := make([]string, len(s.choices))
	for i, c := range s.choices {
		names[i] = c.name
	}
	return names, nil
}

func (s *selection) Field(ctx context.Context, i int64, field string, need Need) (Field, error) {
	for name, rest := range Splits(field) {
		if at := s.find(name); at >= 0 && rest == "" {
			return s.choices[at].get(ctx, i, need)
		} else if at >= 0 {
			f, err := s.choices[at].get(ctx, i, need&^Undecoded)
			return Field{Cell: Inside(f.Cell, rest), Denied: f.Denied}, err
		}
	}
	return Field{}, nil
}

func (s *selection) Files(ctx context.Context, i int64) ([]File, error) {
	files := make([]File, 0, len(s.choices))
	for at, c := range s.choices {
		switch file, err := s.file(ctx, i, at); {
		case fault.IsTransient(err):
			return nil, err
		case err != nil:
			files = append(files, FailedFile(c.name, err))
		case file != nil:
			_, costly := file.(Costly)
			files = append(files, File{Name: c.name, Node: file, Costly: costly})
		}
	}
	return files, nil
}

// Costly marks a Field's File whose Attr decodes.
type Costly interface{ Costly() }

func (s *selection) File(ctx context.Context, i int64, name string) (node.File, error) {
	if at := s.find(name); at >= 0 {
		if file, err := s.file(ctx, i, at); err != nil || file != nil {
			return file, err
		}
	}
	return nil, fs.ErrNotExist
}

// file returns nil if the sample lacks the field.
func (s *selection) file(ctx context.Context, i int64, at int) (node.File, error) {
	f, content, held, err := s.encode(ctx, i, at)
	if err != nil || content == nil {
		return f.File, err
	}
	origin := s.header.Origin.With(source.Origin{Denied: f.Denied})
	if held {
		return node.NewFile(content, origin), nil
	}
	return &madeFile{selection: s, sample: i, choice: at, size: content.Size(), denied: f.Denied}, nil
}

// encode returns the content of a field's file, unless it is absent or f.File
// is that file. held is set if a node may keep the content.
func (s *selection) encode(ctx context.Context, i int64, at int) (f Field, content source.Source, held bool, err error) {
	c, need := s.choices[at], Undecoded
	asArray := strings.HasSuffix(c.name, "npy")
	if asArray {
		need = 0
	}
	if f, err = c.get(ctx, i, need); err != nil || !f.Present() {
		return Field{}, nil, false, err
	}
	if asArray {
		if numbers, err := NumbersOf(ctx, f.Cell); err == nil {
			content, err = Small(ctx, NPY(numbers))
			return f, content, err == nil && content.Size() <= MaxHeld, err
		} else if !errors.Is(err, ErrNoNumbers) {
			return f, nil, false, err
		} else if n, ok := f.Cell.(*formats.Numbers); ok && n.Nulls != nil {
			return f, nil, false, fault.Unsupportedf("%s: sample %d: %q has a null item, which an array cannot hold", s.header.Name, i, c.field)
		}
	}
	if f.File != nil {
		return f, nil, false, nil
	}
	cell := Single(f.Cell)
	if blob, ok := cell.(*formats.Blob); ok {
		return f, blob.Data, true, nil
	}
	data, err := textOrJSON(ctx, cell)
	return f, source.Bytes(c.name, data), len(data) <= MaxHeld, err
}

// textOrJSON returns a string as it is, be it plain data or an item of an array, and the rest as JSON.
func textOrJSON(ctx context.Context, cell formats.Cell) ([]byte, error) {
	if n, ok := cell.(*formats.Numbers); ok && len(n.Shape) > 0 {
		return AppendJSON(ctx, nil, cell)
	}
	v, err := Plain(ctx, cell)
	if text, ok := v.(value.Text); ok {
		return []byte(text), err
	}
	return value.Append(nil, v), err
}

// A madeFile is too long for a node to hold, so its content lives in the cache.
type madeFile struct {
	*selection
	sample, size int64
	choice       int
	denied       fs.FileMode
}

func (m *madeFile) Attr(ctx context.Context) (node.Attr, error) {
	return node.FileAttr(ctx, m.size, m.header.Origin.With(source.Origin{Denied: m.denied}))
}

func (m *madeFile) Content(ctx context.Context) (source.Source, error) {
	key := cache.Key{Owner: m.owner, Index: m.sample, Part: int64(m.choice)}
	return cache.Value(ctx, m.header.Env.Cache, key, func(ctx context.Context) (source.Source, int64, error) {
		_, content, _, err := m.encode(ctx, m.sample, m.choice)
		if err == nil && (content == nil || content.Size() != m.size) {
			err = fault.Damagedf("%s changed while mounted; mount it again", m.Shard(m.sample).Name())
		}
		return content, m.size + MaxHeld, err
	})
}
