package b2frame

import (
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The trailer holds the attributes, which Blosc2 calls vlmeta:
//
//	offset  size  field
//	0       2     an array's tag and a version
//	2             layers, each a chunk that holds MessagePack
//	-23     5     trailer_len
//	-18     18    a fingerprint, which no writer fills
const trailerTail = 23

// Attrs decodes the attributes.
func (f *Frame) Attrs(ctx context.Context) (value.Object, error) {
	layers, err := f.trailerLayers(ctx)
	if err != nil {
		return nil, err
	}
	attrs, left := value.Object{}, maxMetadata
	for _, l := range layers {
		content, err := codec.AppendBlosc(nil, l.content, left)
		if err != nil {
			return nil, fmt.Errorf("%s: attribute %q: %w", f.src.Name(), l.name, err)
		}
		left -= len(content)
		v, err := value.ParseMsgpack(content)
		if err != nil { // A C program may store any bytes.
			v = value.Text(content)
		}
		attrs = attrs.With(l.name, withoutTupleMarks(v))
	}
	return attrs, nil
}

func (f *Frame) trailerLayers(ctx context.Context) ([]layer, error) {
	tail, err := source.Read(ctx, f.src, f.frameLen-trailerTail, trailerTail)
	if err != nil {
		return nil, fmt.Errorf("the attributes are lost: %w", err)
	}
	size := cursorAt(tail, 0).number(tagUint32)
	if size >= trailerTail && size <= f.frameLen-f.headerLen {
		if size > maxMetadata {
			return nil, source.Unsupportedf(f.src, "attributes of %d bytes are past the limit of %d", size, maxMetadata)
		}
		trailer, err := source.Read(ctx, f.src, f.frameLen-size, size)
		if err != nil {
			return nil, err
		}
		if layers, ok := readLayers(trailer, 2); ok {
			return layers, nil
		}
	}
	return nil, source.Damagedf(f.src, f.frameLen-trailerTail, "the trailer is damaged, and the attributes are lost")
}

// withoutTupleMarks drops the first item by which python-blosc2 tells a tuple from a list.
func withoutTupleMarks(v value.Value) value.Value {
	switch v := v.(type) {
	case value.List:
		if len(v) > 0 && v[0] == value.Text("__tuple__") {
			v = v[1:]
		}
		for i := range v {
			v[i] = withoutTupleMarks(v[i])
		}
		return v
	case value.Object:
		for i := range v {
			v[i].Value = withoutTupleMarks(v[i].Value)
		}
	}
	return v
}
