// Package idx reads the IDX files that MNIST and its relatives come in. The
// modules for them load a whole file, and the header is all that needs parsing.
package idx

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/dense"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is IDX. It does not claim ".idx", which the indexes of many shards end in.
// A file is big-endian:
//
//	offset  size      field
//	0       2         zeros
//	2       1         the type
//	3       1         the rank
//	4       4 * rank  the length of each axis
//	                  the items, in C order
var Format = &formats.Format{Name: "idx", Extensions: []string{"-ubyte"}, Sniff: sniff, Open: open}

const maxRank = 32

var types = map[byte]dtype.Type{
	8: dtype.Uint8, 9: dtype.Int8, 11: dtype.Int16, 12: dtype.Int32, 13: dtype.Float32, 14: dtype.Float64,
}

func hasMagic(head []byte) bool {
	return len(head) >= 4 && head[0] == 0 && head[1] == 0 && types[head[2]].Size > 0 && head[3] > 0 && head[3] <= maxRank
}

type header struct {
	item      dtype.Type
	shape     []int64
	end, size int64 // of the header, and of the items
}

func readHeader(ctx context.Context, src source.Source) (h header, err error) {
	magic, err := source.Read(ctx, src, 0, 4)
	if err != nil {
		return h, err
	}
	if !hasMagic(magic) {
		return h, source.Unsupportedf(src, "it does not begin as an IDX file of up to %d axes does", maxRank)
	}
	h.item, h.end = types[magic[2]].WithOrder(true), 4+4*int64(magic[3])
	lengths, err := source.Read(ctx, src, 4, h.end-4)
	if err != nil {
		return h, err
	}
	for ; len(lengths) > 0; lengths = lengths[4:] {
		h.shape = append(h.shape, int64(binary.BigEndian.Uint32(lengths)))
	}
	h.size, err = dense.Size(src, h.item, h.shape)
	return h, err
}

// sniff wants the name or the length to agree, since so short a magic occurs by chance.
func sniff(ctx context.Context, in formats.Input, head []byte) formats.Match {
	if !hasMagic(head) {
		return formats.No
	}
	if strings.Contains(strings.ToLower(in.Base), "idx") {
		return formats.Likely
	}
	if h, err := readHeader(ctx, in.File); err == nil && h.end+h.size == in.File.Size() {
		return formats.Likely
	}
	return formats.IfNamed
}

func open(ctx context.Context, _ *formats.Env, in formats.Input) (formats.Dataset, error) {
	h, err := readHeader(ctx, in.File)
	if err != nil {
		return nil, err
	}
	array, err := dense.At(in.File, h.end, h.item, h.shape)
	if err != nil {
		return nil, err
	}
	if surplus := in.File.Size() - h.end - h.size; surplus > 0 {
		array.Warnings = append(array.Warnings, fmt.Errorf("%s: %d bytes follow the items that its header declares, and are left out", in.Name(), surplus))
	}
	return array, nil
}
