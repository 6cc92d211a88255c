package recordtree

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/npy"
)

// numbersNode makes NAME.npy or NAME.txt.
func (d *directory) numbersNode(ctx context.Context, s *sample, name string, numbers *formats.Numbers) (node.Node, error) {
	if numbers.Nulls != nil {
		return nil, fault.Unsupportedf("%s: %s%s: item %d is null, which an array cannot hold; %s shows it",
			s.name(), d.path, name, slices.Index(numbers.Nulls, true), jsonName)
	}
	if strings.HasSuffix(name, ".txt") {
		return d.newText(name, func(ctx context.Context, s *sample, f folder) ([]byte, error) {
			numbers, err := numbersIn(ctx, s, f, name)
			if err != nil {
				return nil, err
			}
			return numberLines(ctx, numbers)
		}), nil
	}
	content := d.tree.npy.encode(numbers)
	if content.Size() <= maxHeld {
		data, err := source.Read(ctx, content, 0, content.Size())
		if err != nil {
			return nil, err
		}
		return node.NewFile(source.Bytes(name, data), d.tree.origin), nil
	}
	return &npyFile{dir: d, name: name, size: content.Size()}, nil
}

// maxHeld is the size up to which a node holds its npy file, as for a label.
// Reading it then needs no second look at the record.
const maxHeld = 192

// numbersIn finds again the numbers that a file was made from.
func numbersIn(ctx context.Context, s *sample, f folder, name string) (*formats.Numbers, error) {
	file, _ := f.file(ctx, name)
	if file.err != nil {
		return nil, file.err
	}
	numbers, ok := file.cell.(*formats.Numbers)
	if !ok {
		return nil, fault.Damagedf("%s changed while mounted; mount it again", s.name())
	}
	return numbers, nil
}

// npyForms remembers recent npy headers, since most samples have the same few
// types and shapes (BenchmarkSample).
type npyForms [256]atomic.Pointer[npyForm]

type npyForm struct {
	encode.Encoder
	kind  dtype.Kind
	size  int
	unit  string
	shape []int64
}

func (forms *npyForms) encode(n *formats.Numbers) source.Source {
	t := &n.Type
	slot := &forms[uint8(int(t.Kind)*7+t.Size*13+len(n.Shape)*101+int(n.Data.Size()%251))]
	form := slot.Load()
	if form == nil || form.kind != t.Kind || form.size != t.Size || form.unit != t.Unit || !slices.Equal(form.shape, n.Shape) {
		form = &npyForm{npy.New(*t, n.Shape), t.Kind, t.Size, t.Unit, n.Shape}
		slot.Store(form)
	}
	return form.Encode(n.Data)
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
	numbers, err := numbersIn(ctx, s, f, n.name)
	if err != nil {
		return nil, err
	}
	return n.dir.tree.npy.encode(numbers), nil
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
