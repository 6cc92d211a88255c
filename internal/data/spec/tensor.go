package spec

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/protobuf"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A TensorProto (tensorflow/core/framework/tensor.proto) has these fields:
//
//	1       dtype
//	2       tensor_shape: 2 dim, each with 1 size; 3 unknown_rank
//	4       tensor_content: the items, little-endian
//	5..17   else the items in the field for their type; the last one repeats
//	18      float8_val: bytes
const (
	dtypeField   = 1
	shapeField   = 2
	contentField = 4
	float8Field  = 18

	dimField         = 2
	unknownRankField = 3
	sizeField        = 1
)

// A tensorType is a DataType of types.proto, and the field that holds its values.
type tensorType struct {
	name  string
	field protowire.Number
}

var tensorTypes = map[uint64]tensorType{
	1: {"float32", 5}, 2: {"float64", 6}, 3: {"int32", 7}, 4: {"uint8", 7}, 5: {"int16", 7}, 6: {"int8", 7},
	8: {"complex64", 9}, 9: {"int64", 10}, 10: {"bool", 11}, 14: {"bfloat16", 13}, 17: {"uint16", 7},
	18: {"complex128", 12}, 19: {"float16", 13}, 22: {"uint32", 16}, 23: {"uint64", 17},
	24: {"float8_e5m2", float8Field}, 25: {"float8_e4m3fn", float8Field},
	// Quantised integers.
	11: {"int8", 7}, 12: {"uint8", 7}, 13: {"int32", 7}, 15: {"int16", 7}, 16: {"uint16", 7},
}

const stringType = 7

// parseTensor reads message, which is the bytes of src.
func parseTensor(src source.Source, message []byte, limit int64) (u Unpacked, err error) {
	var code uint64
	var content protobuf.Field
	u.Shape = []int64{}
	err = protobuf.Walk(message, func(f protobuf.Field) (err error) {
		switch {
		case f.Number == dtypeField && f.Type == protowire.VarintType:
			code, _ = protowire.ConsumeVarint(f.Data)
		case f.Is(shapeField):
			u.Shape, err = appendDims(u.Shape, f.Data)
		case f.Is(contentField):
			content = f
		}
		return err
	})
	kind, known := tensorTypes[code]
	switch {
	case err != nil:
		return u, err
	case code == 0:
		return u, protobuf.ErrMalformed
	case code == stringType:
		return u, errors.New("it is a tensor of strings; keep its bytes with {}")
	case !known:
		return u, fmt.Errorf("it is a tensor of DataType %d, which is not a type of number", code)
	}
	if u.Type, err = dtype.Parse(kind.name); err != nil {
		return u, err
	}
	size := sizeOf(u.Type, u.Shape)
	switch {
	case len(content.Data) == 0 && size > limit:
		err = tooLarge(limit)
	case len(content.Data) == 0:
		var items []byte
		items, err = typedValues(message, kind.field, u.Type, int(size))
		u.Data = source.Bytes(src.Name(), items)
	case int64(len(content.Data)) != size:
		err = fmt.Errorf("its tensor of %s %v holds %d bytes", u.Type, u.Shape, len(content.Data))
	default:
		u.Data = source.Section(src, protobuf.Offset(message, content.Data), size)
	}
	return u, err
}

// sizeOf returns the bytes of an array, or the greatest int64 if they are more.
func sizeOf(t dtype.Type, shape []int64) int64 {
	if slices.Contains(shape, 0) {
		return 0
	}
	if n, ok := shapes.ProductUpTo(math.MaxInt64/int64(t.Size), shape...); ok {
		return n * int64(t.Size)
	}
	return math.MaxInt64
}

func appendDims(shape []int64, message []byte) ([]int64, error) {
	errUnknown := errors.New("its tensor has an unknown shape")
	err := protobuf.Walk(message, func(dim protobuf.Field) error {
		if dim.Number == unknownRankField && dim.Type == protowire.VarintType && dim.Data[0] != 0 {
			return errUnknown
		}
		if !dim.Is(dimField) {
			return nil
		}
		if len(shape) == maxRank {
			return fmt.Errorf("its tensor has more than %d axes", maxRank)
		}
		var size uint64
		err := protobuf.Walk(dim.Data, func(f protobuf.Field) error {
			if f.Number == sizeField && f.Type == protowire.VarintType {
				size, _ = protowire.ConsumeVarint(f.Data)
			}
			return nil
		})
		if shape = append(shape, int64(size)); size > math.MaxInt64 {
			return errUnknown
		}
		return err
	})
	return shape, err
}

// typedValues returns size bytes of items from their field. With none, all are zero.
func typedValues(message []byte, field protowire.Number, t dtype.Type, size int) (items []byte, err error) {
	isFixed := (t.Kind == dtype.Float || t.Kind == dtype.Complex) && t.WordSize() >= 4
	err = protobuf.Walk(message, func(f protobuf.Field) (err error) {
		switch {
		case f.Number != field:
		case f.Is(float8Field):
			items = bytes.Clone(f.Data)
		case isFixed:
			var words []byte
			words, err = f.Fixed(t.WordSize())
			items = append(items, words...)
		default:
			items, err = f.AppendVarints(items, t.Size)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case len(items) > size || len(items)%t.Size != 0:
		return nil, fmt.Errorf("its tensor holds %d bytes of values, and its shape has room for %d", len(items), size)
	case len(items) == 0:
		return make([]byte, size), nil
	}
	last := items[len(items)-t.Size:]
	for items = slices.Grow(items, size-len(items)); len(items) < size; {
		items = append(items, last...)
	}
	return items, nil
}
