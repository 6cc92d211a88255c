// Package blosc2 reads Blosc2 frames, contiguous or sparse: b2nd, Caterva and
// ironArray arrays, and plain super-chunks. It also reads a bare Blosc chunk.
// Start at Format.
package blosc2

import (
	"encoding/binary"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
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

func sniff(in formats.Input, head []byte) formats.Match {
	if hasMagic(head) {
		return formats.Sure
	}
	// A chunk has no magic, but small version numbers and its own length.
	if len(head) >= 16 && head[0] >= 2 && head[0] <= 6 && head[1] <= 1 && head[3] != 0 &&
		!source.TraitsOf(in.File).Sequential && int64(binary.LittleEndian.Uint32(head[12:])) == in.File.Size() {
		return formats.Likely
	}
	return formats.No
}

func sniffDir(in formats.Input) formats.Match {
	file, err := in.Dir.Open(sparseIndex)
	if err != nil {
		return formats.No
	}
	// A contiguous frame of that name is only a file in a folder.
	if head, err := source.Read(file, 0, fixedHeaderLen); err == nil && hasMagic(head) && head[26]&15 == 0 {
		return formats.No
	}
	return formats.Sure
}

func open(env *formats.Env, in formats.Input) (_ formats.Dataset, err error) {
	src := in.File
	if src == nil {
		if src, err = in.Dir.Open(sparseIndex); err != nil {
			return nil, err
		}
	}
	head, err := source.Read(src, 0, 16)
	if err != nil {
		return nil, err
	}
	if in.File != nil && !hasMagic(head) {
		return openBare(env.Cache, src)
	}
	f, err := openFrame(env.Cache, src, in.Dir)
	if err != nil {
		return nil, err
	}
	return f.describe(env, in)
}

func openBare(c *cache.Cache, src source.Source) (formats.Dataset, error) {
	g, err := bareGrid(src)
	if err != nil {
		return nil, err
	}
	data, err := tiles.Tiled(c, g)
	if err != nil {
		return nil, err
	}
	return &formats.Array{Data: data}, nil
}

func (f *frame) describe(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	// python-blosc2 saves these as arrays whose chunks are blank until computed or fetched.
	for _, name := range []string{"LazyArray", "proxy-source"} {
		if f.layer(name) != nil {
			return nil, source.Unsupportedf(f.src, "it holds a %s and no values; save the computed array instead", name)
		}
	}
	g, err := f.grid()
	if err != nil {
		return nil, err
	}
	a := &formats.Array{}
	if a.Data, err = tiles.Tiled(env.Cache, g); err != nil {
		return nil, err
	}
	if f.blockShape != nil {
		a.Info = a.Info.With("blocks", value.Ints(f.blockShape))
	}
	ratio := 0.0
	if f.storedSize > 0 {
		ratio = float64(f.size) / float64(f.storedSize)
	}
	a.Info = a.Info.With("cratio", value.Float(ratio))

	isIron := f.layer(ironLayer) != nil
	if a.Attrs, err = f.attrs(); err != nil && !isIron {
		a.Warnings, err = append(a.Warnings, err), nil
	} else if err == nil && isIron {
		err = f.applyIronAttrs(env, in, a)
	} else if err == nil && f.blockShape == nil {
		f.unpackTensor(a)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

func (f *frame) grid() (tiles.Grid, error) {
	if f.arrayLayer() != nil {
		return f.arrayGrid()
	}
	return f.plainGrid()
}
