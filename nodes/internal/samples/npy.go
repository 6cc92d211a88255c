package samples

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/npy"
)

// MaxHeld is the size up to which a node holds the file that was made for it,
// as for a label. Reading it then needs no second look at the sample.
const MaxHeld = 192

// Small returns a copy of content if a node may hold that, and else content.
func Small(ctx context.Context, content source.Source) (source.Source, error) {
	if content.Size() > MaxHeld {
		return content, nil
	}
	data, err := source.Read(ctx, content, 0, content.Size())
	return source.Bytes(content.Name(), data), err
}

// npyForms remembers recent npy headers, since most samples have the same few
// types and shapes (BenchmarkSample).
var npyForms [256]atomic.Pointer[npyForm]

type npyForm struct {
	encode.Encoder
	item  dtype.Type
	shape []int64
}

// NPY returns numbers as an npy file.
func NPY(n *formats.Numbers) source.Source {
	t := &n.Type
	slot := &npyForms[uint8(int(t.Kind)*7+t.Size*13+len(n.Shape)*101+int(n.Data.Size()%251))]
	form := slot.Load()
	if form == nil || !form.item.Equal(*t) || !slices.Equal(form.shape, n.Shape) {
		form = &npyForm{npy.New(*t, n.Shape), *t, n.Shape}
		slot.Store(form)
	}
	return form.Encode(n.Data)
}
