// Package npy reads NumPy's files: an array in .npy, and a zip of them in .npz.
package npy

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/dense"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/unpickle"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is one array (numpy.lib.format):
//
//	offset  size    field
//	0       6       "\x93NUMPY"
//	6       2       major and minor version
//	8       2 or 4  n, little-endian; 2 bytes in version 1
//	        n       a Python dict of descr, fortran_order and shape; UTF-8 in version 3, else Latin-1
//	                the items, or a pickle of the array if they are Python objects
var Format = &formats.Format{
	Name:       "npy",
	Extensions: []string{".npy"},
	Sniff:      magics.Sniff(magic),
	Open: func(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
		return open(ctx, env, in.File)
	},
}

const (
	magic = "\x93NUMPY"
	// maxHeader leaves room for a structure of a hundred thousand fields.
	maxHeader = 4 << 20
)

type header struct {
	descr   value.Value
	fortran bool
	shape   []int64
	end     int64
}

func readHeader(ctx context.Context, src source.Source) (header, error) {
	var start [12]byte
	if err := source.ReadFull(ctx, src, start[:], 0); err != nil {
		return header{}, err
	}
	version, off, length := start[6], int64(12), int64(binary.LittleEndian.Uint32(start[8:]))
	if version == 1 {
		off, length = 10, length&0xFFFF
	}
	switch {
	case string(start[:6]) != magic:
		return header{}, source.Unsupportedf(src, "it does not begin as an npy file does")
	case version < 1 || version > 3:
		return header{}, source.Unsupportedf(src, "npy version %d is not one of 1, 2 and 3", version)
	case length > maxHeader && length <= src.Size():
		return header{}, source.Unsupportedf(src, "a header of %d bytes is past the limit of %d", length, maxHeader)
	}
	text, err := source.Read(ctx, src, off, length)
	if err == nil && version < 3 {
		text, err = charmap.ISO8859_1.NewDecoder().Bytes(text)
	}
	if err != nil {
		return header{}, err
	}
	h, err := parseHeader(string(text))
	if err != nil {
		return header{}, source.Damagedf(src, off, "the npy header: %s", err.Error())
	}
	h.end = off + length
	return h, nil
}

func parseHeader(text string) (header, error) {
	parsed, err := pyliteral.Parse(text)
	if err != nil {
		return header{}, err
	}
	dict, _ := parsed.(value.Object)
	fortran, hasOrder := dict.Get("fortran_order").(value.Bool)
	shape, hasShape := value.Lengths(dict.Get("shape"))
	if !hasOrder || !hasShape || dict.Get("descr") == nil {
		return header{}, errors.New("it lacks a sound descr, fortran_order or shape")
	}
	return header{descr: dict.Get("descr"), fortran: bool(fortran), shape: shape}, nil
}

// holdsObjects reports whether a descr, or any field of it, is of Python objects.
func holdsObjects(descr value.Value) bool {
	if text, ok := descr.(value.Text); ok {
		return strings.HasPrefix(strings.TrimLeft(string(text), "|<>="), "O")
	}
	fields, _ := descr.(value.List)
	return slices.ContainsFunc(fields, func(field value.Value) bool {
		parts, _ := field.(value.List)
		return len(parts) > 1 && holdsObjects(parts[1])
	})
}

func open(ctx context.Context, env *formats.Env, src source.Source) (formats.Dataset, error) {
	h, err := readHeader(ctx, src)
	if err != nil {
		return nil, err
	}
	if holdsObjects(h.descr) {
		return unpickle.Open(ctx, env.Runtime, src, h.end)
	}
	t, err := dtype.FromDescr(h.descr)
	if err != nil {
		return nil, source.Unsupportedf(src, "%s", err.Error())
	}
	items := source.Section(src, h.end, src.Size()-h.end)
	data, err := tiles.Plain(items, t, h.shape)
	if err != nil {
		return nil, err
	}
	size := data.Bytes().Size()
	if h.fortran {
		if data, err = dense.Fortran(env.Runtime, items, t, h.shape); err != nil {
			return nil, err
		}
	}
	array := &formats.Array{Data: data}
	if items.Size() < size {
		cut := source.Damagedf(src, src.Size(), "it is cut short, with %d of the array's %d bytes; fetch or copy it again", items.Size(), size)
		if items.Size() == 0 {
			return nil, cut
		}
		array.Warnings = []error{cut}
	} else if items.Size()-size > int64(len(magic)) {
		next, err := source.Read(ctx, items, size, int64(len(magic)))
		if err != nil {
			return nil, err
		} else if string(next) == magic {
			array.Warnings = []error{source.Unsupportedf(src, "another array begins at byte %d, and only the first is read; save them together with np.savez", h.end+size)}
		}
	}
	return array, nil
}
