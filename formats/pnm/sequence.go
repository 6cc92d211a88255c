package pnm

import (
	"bytes"
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A picture is one of those that follow each other in a file.
type picture struct {
	raster.Picture
	array *formats.Array
	end   int64
}

// A pictureReader reads the picture whose header is words, which start at an offset of src.
type pictureReader func(ctx context.Context, env *formats.Env, src source.Source, at int64, words *raster.Words) (picture, error)

// opener makes a format's Open. Pictures of one shape gain a first axis.
func opener(read pictureReader) func(context.Context, *formats.Env, formats.Input) (formats.Dataset, error) {
	return func(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
		src := in.File
		pictures, err := readAll(ctx, env, src, read)
		var warnings []error
		if len(pictures) > 0 && errors.Is(err, fault.ErrDamaged) {
			lost, damage := pictures[len(pictures)-1], raster.Lost(err, len(pictures))
			lost.array, warnings = &formats.Array{}, []error{damage}
			lost.array.Data, err = tiles.Plain(source.Broken(src.Name(), int64(lost.Size()), damage), lost.Type.Shown(), lost.Shape())
			pictures = append(pictures, lost)
		}
		if err != nil {
			return nil, err
		}
		kinds := raster.ByLayout(pictures, func(p picture) raster.Picture { return p.Picture })
		return raster.Dataset(raster.Series(kinds, func(alike []picture) (*formats.Array, error) { return stack(src, alike) }), warnings...)
	}
}

func readAll(ctx context.Context, env *formats.Env, src source.Source, read pictureReader) (all []picture, err error) {
	for at := int64(0); at >= 0; {
		if len(all) == raster.MaxPictures {
			return nil, raster.TooMany(src)
		}
		p, err := readOne(ctx, env, src, at, read)
		if err != nil {
			return all, err
		}
		all = append(all, p)
		if at, err = findPicture(ctx, src, p.end); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// readOne reads little for a header, unless that turns out to be long.
func readOne(ctx context.Context, env *formats.Env, src source.Source, at int64, read pictureReader) (p picture, err error) {
	for _, limit := range []int64{4 * maxGap, raster.MaxTextHeader} {
		words := &raster.Words{}
		if words.Text, err = source.Read(ctx, src, at, min(limit, src.Size()-at)); err != nil {
			return p, err
		}
		if p, err = read(ctx, env, src, at, words); int64(words.At) < limit-maxGap {
			return p, err
		}
	}
	return p, source.Unsupportedf(src, "a header is longer than the limit of %d bytes", raster.MaxTextHeader)
}

// maxGap bounds the white space between two pictures.
const maxGap = 256

// findPicture returns where a picture starts after the white space at an offset, or -1.
func findPicture(ctx context.Context, src source.Source, at int64) (int64, error) {
	if at >= src.Size() {
		return -1, nil
	}
	gap, err := source.Read(ctx, src, at, min(maxGap, src.Size()-at))
	next := bytes.TrimLeft(gap, " \t\r\n\v\f")
	if err != nil || len(next) == 0 || next[0] != 'P' || len(next) > 1 && !bytes.ContainsAny(next[1:2], "1234567fF") {
		return -1, err
	}
	return at + int64(len(gap)-len(next)), nil
}

func stack(src source.Source, pictures []picture) (*formats.Array, error) {
	first := pictures[0]
	if len(pictures) == 1 {
		return first.array, nil
	}
	parts := make([]source.Source, len(pictures))
	for i, p := range pictures {
		parts[i] = p.array.Data.Bytes()
	}
	data, err := tiles.Plain(source.Concat(src.Name(), parts...), first.Type.Shown(), append([]int64{int64(len(parts))}, first.Shape()...))
	if err != nil {
		return nil, err
	}
	array, err := first.Array(data)
	if err == nil {
		array.Data = array.Data.WithAttrs(first.array.Data.Attrs())
	}
	return array, err
}
