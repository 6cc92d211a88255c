// Package safetensors reads a safetensors file as a Group of its tensors, which
// are served as stored.
package safetensors

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is little-endian (huggingface/safetensors, README):
//
//	offset  size  field
//	0       8     n
//	8       n     JSON: {"__metadata__": {...}, NAME: {"dtype": "F32", "shape": [...], "data_offsets": [begin, end]}}
//	8+n           the tensors in C order, with no gaps; offsets count from here
var Format = &formats.Format{Name: "safetensors", Extensions: []string{".safetensors", ".sft"}, Sniff: sniff, Open: open}

const (
	lengthSize = 8
	// maxHeader is the reference reader's limit.
	maxHeader   = 100_000_000
	metadataKey = "__metadata__"
)

var types = map[string]dtype.Type{
	"BOOL": dtype.Boolean,
	"U8":   dtype.Uint8, "U16": dtype.Uint16, "U32": dtype.Uint32, "U64": dtype.Uint64,
	"I8": dtype.Int8, "I16": dtype.Int16, "I32": dtype.Int32, "I64": dtype.Int64,
	"F16": dtype.Float16, "F32": dtype.Float32, "F64": dtype.Float64, "C64": dtype.Complex64,
	"BF16":    dtype.BFloat16.Type(),
	"F8_E4M3": dtype.Float8E4M3FN.Type(), "F8_E4M3FNUZ": dtype.Float8E4M3FNUZ.Type(),
	"F8_E5M2": dtype.Float8E5M2.Type(), "F8_E5M2FNUZ": dtype.Float8E5M2FNUZ.Type(),
	"F8_E8M0": dtype.Float8E8M0FNU.Type(),
}

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if len(head) <= lengthSize || binary.LittleEndian.Uint64(head) > maxHeader {
		return formats.IfNamed
	}
	text := bytes.TrimLeft(head[lengthSize:], " \t\r\n")
	if bytes.HasPrefix(text, []byte("{")) && (bytes.Contains(text, []byte(`"data_offsets"`)) || bytes.Contains(text, []byte(`"`+metadataKey+`"`))) {
		return formats.Sure
	}
	return formats.IfNamed
}

// A tensor is one entry of the header.
type tensor struct {
	name, dtype string
	shape       []int64
	begin, end  int64
	// err is why the entry cannot be trusted.
	err error
}

func open(ctx context.Context, _ *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	header, start, err := readHeader(ctx, src)
	if err != nil {
		return nil, err
	}
	var tensors []*tensor
	var names []string
	for _, entry := range header {
		if entry.Key != metadataKey {
			tensors, names = append(tensors, parseTensor(src, entry)), append(names, entry.Key)
		}
	}
	group := children.Named(names, func(_ context.Context, i int) (formats.Dataset, error) { return tensors[i].open(src, start) })
	group.Attrs, _ = header.Get(metadataKey).(value.Object)

	var size int64
	size, group.Warnings = checkLayout(src, tensors)
	switch stored := src.Size() - start; {
	case stored < size:
		cut := source.Damagedf(src, src.Size(), "it is cut short, with %d of the tensors' %d bytes; fetch or copy it again", stored, size)
		if stored == 0 {
			return nil, cut
		}
		group.Warnings = append(group.Warnings, cut)
	case stored > size:
		group.Warnings = append(group.Warnings, source.Damagedf(src, start+size, "%d bytes follow the last tensor", stored-size))
	}
	return group, nil
}

// readHeader also returns where the tensors start.
func readHeader(ctx context.Context, src source.Source) (value.Object, int64, error) {
	var length [lengthSize]byte
	if err := source.ReadFull(ctx, src, length[:], 0); err != nil {
		return nil, 0, err
	}
	n := binary.LittleEndian.Uint64(length[:])
	if n > maxHeader {
		return nil, 0, source.Unsupportedf(src, "it is no safetensors file, or its header of %d bytes is past the limit of %d", n, maxHeader)
	}
	text, err := source.Read(ctx, src, lengthSize, int64(n))
	if err != nil {
		return nil, 0, err
	}
	parsed, err := value.ParseJSON(text)
	if err != nil {
		return nil, 0, fmt.Errorf("%s: the safetensors header: %w", src.Name(), err)
	}
	header, ok := parsed.(value.Object)
	if !ok {
		return nil, 0, source.Damagedf(src, lengthSize, "the safetensors header is not a JSON object")
	}
	return header, lengthSize + int64(n), nil
}

func parseTensor(src source.Source, entry value.Pair) *tensor {
	fields, _ := entry.Value.(value.Object)
	name, hasType := fields.Get("dtype").(value.Text)
	shape, hasShape := value.Lengths(fields.Get("shape"))
	offsets, _ := value.Lengths(fields.Get("data_offsets"))
	if !hasType || !hasShape || len(offsets) != 2 || offsets[0] > offsets[1] {
		return &tensor{err: fault.Damagedf("%s: %.200q lacks a sound dtype, shape or data_offsets", src.Name(), entry.Key)}
	}
	return &tensor{name: entry.Key, dtype: string(name), shape: shape, begin: offsets[0], end: offsets[1]}
}

// checkLayout returns how many bytes the tensors span. Of two that overlap, it
// fails both: nothing says which is right.
func checkLayout(src source.Source, tensors []*tensor) (size int64, warnings []error) {
	var last *tensor
	for _, t := range slices.SortedStableFunc(slices.Values(tensors), func(a, b *tensor) int { return cmp.Compare(a.begin, b.begin) }) {
		switch {
		case t.err != nil:
			warnings = append(warnings, t.err)
		case t.begin == t.end:
			continue
		case t.begin < size:
			t.err = fault.Damagedf("%s: the header gives %.200q and %.200q the same bytes", src.Name(), last.name, t.name)
			last.err, warnings = t.err, append(warnings, t.err)
		case t.begin > size:
			warnings = append(warnings, fault.Damagedf("%s: the %d bytes before %.200q belong to no tensor", src.Name(), t.begin-size, t.name))
		}
		if t.end > size {
			size, last = t.end, t
		}
	}
	return size, warnings
}

func (t *tensor) open(file source.Source, start int64) (formats.Dataset, error) {
	if t.err != nil {
		return nil, t.err
	}
	// One that begins past the cut begins at it, so that offsets cannot overflow.
	src := source.Member(file, t.name, start+min(t.begin, file.Size()), t.end-t.begin)
	item, ok := types[t.dtype]
	if !ok {
		return nil, source.Unsupportedf(src, "arrayfs does not read the type %.40q", t.dtype)
	}
	data, err := tiles.Exact(src, item, t.shape)
	if err != nil {
		return nil, err
	}
	return &formats.Array{Data: data}, nil
}
