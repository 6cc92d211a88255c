// Package nifti reads NIfTI-1 and NIfTI-2 volumes as their stored values, with
// the axes reversed into C order. The Go modules for NIfTI load a whole volume
// from a path, so none can serve voxels from a mapping or an archive.
package nifti

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/dense"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// Format is a .nii file, or the .hdr of a pair.
var Format = &formats.Format{Name: "nifti", Extensions: []string{".nii"}, Sniff: sniff, Open: open}

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if _, ok := findHeader(head); ok {
		return formats.Sure
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	head := make([]byte, size2)
	n, err := in.File.ReadAt(ctx, head, 0)
	h, ok := findHeader(head[:n])
	switch {
	case ok:
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	default:
		return nil, source.Unsupportedf(in.File, "it does not begin with a whole NIfTI-1 or NIfTI-2 header")
	}
	l, err := h.layout(in.File)
	if err != nil {
		return nil, err
	}
	voxels := in.File
	if h.paired {
		if voxels, err = openImage(ctx, env, in); err != nil {
			return nil, err
		}
	}
	array, err := dense.At(voxels, l.offset, l.item, l.shape)
	if err != nil {
		return nil, err
	}
	attrs := h.values(attrFields)
	rank := len(l.shape)
	array.Data = array.Data.WithAttrs(attrs).WithAxes(axesOf(attrs)...).
		TieAttrs(rank-3, rank, spaceFields...).TieAttrs(rank-4, rank-3, "toffset").TieAttrs(rank-4, rank, "pixdim")
	return array, nil
}

// openImage returns the content of the file that holds the voxels of a pair.
func openImage(ctx context.Context, env *formats.Env, in formats.Input) (source.Source, error) {
	stem := strings.TrimSuffix(in.Base, path.Ext(in.Base))
	for _, ending := range []string{".img", ".IMG", ".img.gz", ".IMG.GZ", ".img.bz2", ".IMG.BZ2", ".img.zst", ".IMG.ZST"} {
		image, err := in.Dir.Open(ctx, stem+ending)
		switch codec, _, compressed := stream.ByExtension(ending); {
		case errors.Is(err, fs.ErrNotExist):
		case err == nil && compressed:
			if image, err = env.Streams.Open(image, codec, -1); err != nil {
				return nil, err
			}
			return image, source.Settle(ctx, image)
		default:
			return image, err
		}
	}
	return nil, fault.Missingf("%s: its voxels are in %s.img, which is not beside it", in.Name(), stem)
}
