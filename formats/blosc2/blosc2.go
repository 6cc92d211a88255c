// Package blosc2 reads Blosc2 frames, contiguous or sparse: b2nd, Caterva and
// ironArray arrays, and plain super-chunks. It also reads a bare Blosc chunk.
// Start at Format.
package blosc2

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/b2frame"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format opens a frame or a chunk as an Array.
var Format = &formats.Format{
	Name:       "blosc2",
	Extensions: []string{".b2nd", ".b2frame", ".b2", ".bl2", ".caterva", ".cat", ".iarr", ".iarray", ".blosc"},
	Sniff:      sniff,
	SniffDir:   sniffDir,
	Open:       open,
}

func sniff(_ context.Context, in formats.Input, head []byte) formats.Match {
	if b2frame.HasMagic(head) {
		return formats.Sure
	}
	// A chunk has no magic, but small version numbers and its own length.
	if len(head) >= 16 && head[0] >= 2 && head[0] <= 6 && head[1] <= 1 && head[3] != 0 &&
		!source.TraitsOf(in.File).Sequential && int64(binary.LittleEndian.Uint32(head[12:])) == in.File.Size() {
		return formats.Likely
	}
	return formats.No
}

func sniffDir(ctx context.Context, in formats.Input) formats.Match {
	file, err := in.Dir.Open(ctx, b2frame.SparseIndex)
	if fault.IsTransient(err) && !errors.Is(err, fs.ErrPermission) {
		return formats.Likely // Opening reports it.
	} else if err != nil {
		return formats.No
	}
	// A contiguous frame of that name is only a file in a folder.
	if b2frame.IsContiguous(ctx, file) {
		return formats.No
	}
	return formats.Sure
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (_ formats.Dataset, err error) {
	src := in.File
	if src == nil {
		if src, err = in.Dir.Open(ctx, b2frame.SparseIndex); err != nil {
			return nil, err
		}
	}
	head, err := source.Read(ctx, src, 0, 16)
	if err != nil {
		return nil, err
	}
	if in.File != nil && !b2frame.HasMagic(head) {
		return openBare(ctx, env.Runtime, src)
	}
	f, err := b2frame.Open(ctx, env.Cache, src, source.Snapshot(in.Dir))
	if err != nil {
		return nil, err
	}
	return frame{f, src}.describe(ctx, env, in)
}

func openBare(ctx context.Context, rt *resources.Runtime, src source.Source) (formats.Dataset, error) {
	g, err := b2frame.BareGrid(ctx, src)
	if err != nil {
		return nil, err
	}
	data, err := tiles.Tiled(rt, g)
	if err != nil {
		return nil, err
	}
	return &formats.Array{Data: data}, nil
}

// A frame is a dataset in the making.
type frame struct {
	*b2frame.Frame
	src source.Source
}

func (f frame) describe(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	// python-blosc2 saves these as arrays whose chunks are blank until computed or fetched.
	for _, name := range []string{"LazyArray", "proxy-source"} {
		if f.Layer(name) != nil {
			return nil, source.Unsupportedf(f.src, "it holds a %s and no values; save the computed array instead", name)
		}
	}
	g, err := f.Grid(ctx)
	if err != nil {
		return nil, err
	}
	if f.Sparse {
		g.Traits.Origin = g.Traits.With(source.OriginBelow(in.Dir))
	}
	a := &formats.Array{}
	if a.Data, err = tiles.Tiled(env.Runtime, g); err != nil {
		return nil, err
	}
	if g.Block != nil {
		a.Info = a.Info.With("blocks", value.Ints(g.Block))
	}
	a.Info = a.Info.With("cratio", value.Float(f.Ratio()))

	isIron := f.IsIron()
	attrs, err := f.Attrs(ctx)
	if a.Data = a.Data.WithAttrs(attrs); err != nil && !isIron && !fault.IsTransient(err) {
		a.Warnings, err = append(a.Warnings, err), nil
	} else if err == nil && isIron {
		err = f.applyIronAttrs(ctx, env, in, a)
	} else if err == nil && g.Block == nil {
		f.unpackTensor(a)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

// unpackTensor gives a the type and the shape with which python-blosc2's
// save_array or save_tensor stored it, if one of them did.
func (f frame) unpackTensor(a *formats.Array) {
	packed, _ := a.Data.Attrs().Get("__pack_tensor__").(value.List)
	if len(packed) != 3 { // the library that it came from, the shape and the descr
		return
	}
	lengths, _ := packed[1].(value.List)
	shape := make([]int64, len(lengths))
	for i, length := range lengths {
		n, _ := length.(value.Int)
		shape[i] = int64(n)
	}
	data := a.Data
	t, err := dtype.FromDescr(packed[2])
	if err == nil {
		data, err = data.View(t)
	}
	if err == nil {
		data, err = data.Reshape(shape)
	}
	if err != nil {
		a.Warnings = append(a.Warnings, source.Unsupportedf(f.src, "its items are shown without their type and shape: %v", err))
		return
	}
	a.Data = data
}
