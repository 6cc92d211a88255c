// Package tenbin reads WebDataset's binary tensors as a Group of arrays, which
// are served as stored.
package tenbin

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is a run of chunks, little-endian (webdataset/tenbin.py):
//
//	offset  size  field
//	0       8     "~TenBin~"
//	8       8     n
//	16      n     content, padded to a multiple of 64
//
// An array is two chunks. The first holds words of 8 bytes: the type ("f4"), a
// name, the number of axes and their lengths. The second holds the items.
var Format = &formats.Format{Name: "tenbin", Extensions: []string{".ten", ".tb", ".tenbin"}, Sniff: magics.Sniff(magic), Open: open}

const (
	magic                         = "~TenBin~"
	headSize, wordSize, alignment = 16, 8, 64
	// fixedWords come before an array's lengths.
	fixedWords = 3
	maxArrays  = 1 << 20
)

// A chunk is where one's content lies.
type chunk struct{ off, size int64 }

func (c chunk) next() int64 { return c.off + (c.size+alignment-1)/alignment*alignment }

type array struct{ header, items chunk }

func open(ctx context.Context, _ *formats.Env, in formats.Input) (formats.Dataset, error) {
	arrays, err := scan(ctx, in.File)
	if err != nil && (len(arrays) == 0 || !errors.Is(err, fault.ErrDamaged)) {
		return nil, err
	}
	group := children.Numbered(len(arrays), func(ctx context.Context, i int) (formats.Dataset, error) { return arrays[i].open(ctx, in.File, i) })
	if err != nil {
		group.Warnings = []error{err}
	}
	return group, nil
}

// scan returns the arrays before an error, and one whose items are cut.
func scan(ctx context.Context, src source.Source) (arrays []array, err error) {
	for off := int64(0); off < src.Size(); {
		if len(arrays) == maxArrays {
			return nil, source.Unsupportedf(src, "it holds more arrays than the limit of %d", maxArrays)
		}
		var a array
		if a.header, err = readChunk(ctx, src, off); err != nil {
			return arrays, err
		}
		if a.items, err = readChunk(ctx, src, a.header.next()); err != nil {
			return arrays, err
		}
		arrays = append(arrays, a)
		off = a.items.next()
		if err := source.CheckRange(src, a.items.off, off-a.items.off); err != nil {
			return arrays, err
		}
	}
	return arrays, nil
}

func readChunk(ctx context.Context, src source.Source, off int64) (chunk, error) {
	var head [headSize]byte
	if err := source.ReadFull(ctx, src, head[:], off); err != nil {
		return chunk{}, err
	}
	size := binary.LittleEndian.Uint64(head[len(magic):])
	if string(head[:len(magic)]) != magic || size > 1<<60 {
		return chunk{}, source.Damagedf(src, off, "a tenbin chunk should begin here")
	}
	return chunk{off + headSize, int64(size)}, nil
}

func (a array) open(ctx context.Context, src source.Source, number int) (formats.Dataset, error) {
	header, err := source.Read(ctx, src, a.header.off, min(a.header.size, (fixedWords+tiles.MaxDims)*wordSize))
	if err != nil {
		return nil, err
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(header[i*wordSize:]) }
	text := func(i int) string { return string(bytes.Trim(header[i*wordSize:][:wordSize], "\x00")) }
	room := len(header)/wordSize - fixedWords
	if room < 0 || word(2) > uint64(room) {
		return nil, source.Damagedf(src, a.header.off, "the header of array %d is too short for its shape", number)
	}
	shape := make([]int64, word(2))
	for axis := range shape {
		shape[axis] = int64(word(fixedWords + axis))
	}
	items := source.Member(src, strconv.Itoa(number), a.items.off, a.items.size)
	item, err := dtype.Parse(text(0))
	if err != nil {
		return nil, source.Unsupportedf(items, "%w", err)
	}
	data, err := tiles.Exact(items, item, shape)
	if err != nil {
		return nil, err
	}
	shown := &formats.Array{Data: data}
	if name := text(1); name != "" {
		shown.Data = data.WithAttr("name", value.Text(name))
	}
	return shown, nil
}
