package records

import (
	"context"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// numbersNode makes NAME.npy or NAME.txt.
func (d *directory) numbersNode(ctx context.Context, s *sample, name string, numbers *formats.Numbers) (node.File, error) {
	if numbers.Nulls != nil {
		return nil, fault.Unsupportedf("%s: %s%s: item %d is null, which an array cannot hold; %s shows it",
			s.name(), d.path, name, slices.Index(numbers.Nulls, true), jsonName)
	}
	if strings.HasSuffix(name, ".txt") {
		return d.newText(name, func(ctx context.Context, s *sample, f folder) ([]byte, error) {
			numbers, err := cellIn[*formats.Numbers](ctx, s, f, name)
			if err != nil {
				return nil, err
			}
			return samples.NumberLines(ctx, numbers)
		}), nil
	}
	content, err := samples.Small(ctx, samples.NPY(numbers))
	if err != nil {
		return nil, err
	} else if content.Size() <= samples.MaxHeld {
		return node.NewFile(content, d.tree.origin), nil
	}
	return &npyFile{dir: d, name: name, size: content.Size()}, nil
}

// documentNode makes NAME.json.
func (d *directory) documentNode(name string) node.File {
	return d.newText(name, func(ctx context.Context, s *sample, f folder) ([]byte, error) {
		document, err := cellIn[*formats.Document](ctx, s, f, name)
		if err != nil {
			return nil, err
		}
		return value.Document(document.Value), nil
	})
}

// cellIn finds again the cell that a file was made from.
func cellIn[T formats.Cell](ctx context.Context, s *sample, f folder, name string) (T, error) {
	file, _ := f.file(ctx, name)
	cell, ok := file.cell.(T)
	if file.err == nil && !ok {
		return cell, fault.Damagedf("%s changed while mounted; mount it again", s.name())
	}
	return cell, file.err
}

type npyFile struct {
	dir  *directory
	name string
	size int64
}

func (n *npyFile) Attr(ctx context.Context) (node.Attr, error) {
	return node.FileAttr(ctx, n.size, n.dir.tree.origin)
}

func (n *npyFile) Content(ctx context.Context) (source.Source, error) {
	s, f, err := n.dir.open(ctx)
	if err != nil {
		return nil, err
	}
	numbers, err := cellIn[*formats.Numbers](ctx, s, f, n.name)
	if err != nil {
		return nil, err
	}
	return samples.NPY(numbers), nil
}

// A textFile is written from its folder on demand, and kept in the cache.
type textFile struct {
	dir   *directory
	name  string
	owner cache.Owner
	write func(context.Context, *sample, folder) ([]byte, error)
}

func (d *directory) newText(name string, write func(context.Context, *sample, folder) ([]byte, error)) node.File {
	return &textFile{dir: d, name: name, owner: cache.NewOwner(), write: write}
}

func (t *textFile) Attr(ctx context.Context) (node.Attr, error) {
	return node.ContentAttr(ctx, t, t.dir.tree.origin)
}

func (t *textFile) Content(ctx context.Context) (source.Source, error) {
	return cache.Value(ctx, t.dir.tree.env.Cache, cache.Key{Owner: t.owner}, func(ctx context.Context) (source.Source, int64, error) {
		s, f, err := t.dir.open(ctx)
		if err != nil {
			return nil, 0, err
		}
		text, err := t.write(ctx, s, f)
		return source.Bytes(s.name()+": "+t.dir.path+t.name, text), int64(cap(text)), err
	})
}

// recordJSON writes record.json.
func recordJSON(ctx context.Context, s *sample) ([]byte, error) {
	type key struct {
		name  string
		steps bool
	}
	last := map[key]int{}
	for i, f := range s.Features {
		last[key{f.Name, f.Steps}] = i
	}
	objects := map[bool]value.Object{}
	for i, f := range s.Features {
		if !keeps(s.env, f.Name) || last[key{f.Name, f.Steps}] != i {
			continue
		}
		cell, err := s.cached(ctx, i)
		if err != nil {
			return nil, err
		}
		text, err := samples.AppendJSON(ctx, nil, cell)
		if err != nil {
			return nil, err
		}
		objects[f.Steps] = objects[f.Steps].With(f.Name, value.Raw(text))
	}
	return value.Document(value.Object{}.With("features", objects[false]).With(listsName, objects[true])), nil
}
