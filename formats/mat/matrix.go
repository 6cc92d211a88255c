package mat

import (
	"bytes"
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/dense"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A matrix element holds elements: flags and the class, the shape, the name, and then
//
//	numbers  the real parts, and the imaginary parts if it is complex
//	char     the characters
//	cell     a matrix for each cell
//	struct   the width of a field's name, the names, and a matrix for each field of each struct
//
// all with the first axis varying fastest. An opaque object has no shape.
const (
	cellClass, structClass, objectClass, charClass, sparseClass = 1, 2, 3, 4, 5
	functionClass, opaqueClass                                  = 16, 17

	logicalFlag, complexFlag = 0x200, 0x800

	maxRank, maxName, maxDepth = 64, 2048, 64
)

// numericClasses give a matrix its type. Its numbers are often stored in a narrower one.
var numericClasses = map[int64]dtype.Type{
	6: dtype.Float64, 7: dtype.Float32, 8: dtype.Int8, 9: dtype.Uint8, 10: dtype.Int16, 11: dtype.Uint16,
	12: dtype.Int32, 13: dtype.Uint32, 14: dtype.Int64, 15: dtype.Uint64,
}

// A matrix is the start of a matrix element, and a cursor over the rest.
type matrix struct {
	cursor
	class, flags int64
	shape        []int64
	count        int64
	name         string
}

func readMatrix(ctx context.Context, parts cursor) (m matrix, err error) {
	m.cursor = parts
	flags, err := m.words(ctx, "an array's class", 2)
	if err != nil {
		return m, err
	}
	if m.class, m.flags = flags[0]&0xff, flags[0]; m.class != opaqueClass {
		if m.shape, err = m.words(ctx, "an array's shape", maxRank); err != nil {
			return m, err
		}
	}
	var ok bool
	if m.count, ok = shapes.ProductUpTo(dense.MaxBytes/16, m.shape...); !ok {
		return m, m.damagedf("an array has the impossible shape %d", m.shape)
	}
	name, err := m.text(ctx, maxName)
	m.name = string(bytes.TrimRight(name, "\x00"))
	return m, err
}

// openMatrix describes a matrix that lies inside depth cells and structs.
func openMatrix(ctx context.Context, rt *resources.Runtime, parts cursor, depth int) (formats.Dataset, error) {
	if parts.at == parts.end { // A cell or field that was never set, in the shape that scipy gives it.
		data, err := tiles.Plain(source.Zeros(0), dtype.Float64, []int64{1, 0})
		return &formats.Array{Data: data}, err
	}
	if depth > maxDepth {
		return nil, source.Unsupportedf(parts.src, "its cells and structs nest past the limit of %d", maxDepth)
	}
	m, err := readMatrix(ctx, parts)
	if err != nil {
		return nil, err
	}
	if class, ok := numericClasses[m.class]; ok {
		return m.numeric(ctx, rt, class)
	}
	switch m.class {
	case cellClass:
		return m.cells(ctx, rt, depth)
	case structClass:
		return m.structs(ctx, rt, depth)
	case charClass:
		return &formats.Value{Load: m.characters}, nil
	case sparseClass:
		return nil, source.Unsupportedf(m.src, "offset %d: arrayfs does not read sparse arrays; save full(x) instead", parts.at)
	case objectClass, functionClass, opaqueClass:
		return nil, source.Unsupportedf(m.src, "offset %d: arrayfs does not read objects, such as strings, tables and function handles; save them as char arrays or structs", parts.at)
	}
	return nil, m.damagedf("an array has the unknown class %d", m.class)
}

func (m *matrix) numeric(ctx context.Context, rt *resources.Runtime, class dtype.Type) (formats.Dataset, error) {
	array := &formats.Array{}
	var err error
	switch {
	case m.flags&complexFlag != 0:
		array.Data, err = m.complexNumbers(ctx, rt, class)
	case m.flags&logicalFlag != 0:
		array.Data, err = m.numbers(ctx, rt, dtype.Boolean, m.shape)
	default:
		array.Data, err = m.numbers(ctx, rt, class, m.shape)
	}
	if err != nil {
		return nil, err
	}
	return array, nil
}

// numbers returns the next element as an array of type t.
func (m *matrix) numbers(ctx context.Context, rt *resources.Runtime, t dtype.Type, shape []int64) (*tiles.Array, error) {
	e, err := m.next(ctx)
	if err != nil {
		return nil, err
	}
	stored, ok := storedTypes[e.kind]
	if !ok || e.size != m.count*int64(stored.Size) {
		return nil, m.damagedf("an element of type %d and %d bytes does not fit the shape %d", e.kind, e.size, m.shape)
	}
	items := source.Section(m.src, e.off, e.size)
	data, err := dense.Fortran(rt, items, stored.WithOrder(m.big), shape)
	if err != nil || stored.Equal(t) {
		return data, err
	}
	return data.Cast(t)
}

// complexNumbers interleaves the real and the imaginary parts. NumPy has no complex integers.
func (m *matrix) complexNumbers(ctx context.Context, rt *resources.Runtime, class dtype.Type) (*tiles.Array, error) {
	half, whole := dtype.Float64, dtype.Complex128
	if class.Equal(dtype.Float32) {
		half, whole = dtype.Float32, dtype.Complex64
	} else if class.Size == 8 && class.Kind != dtype.Float {
		return nil, source.Unsupportedf(m.src, "no NumPy type holds complex integers of 64 bits; save real(x) and imag(x) instead")
	}
	var halves [2]source.Source
	for i := range halves {
		flat, err := m.numbers(ctx, rt, half, []int64{m.count})
		if err != nil {
			return nil, err
		}
		halves[i] = flat.Bytes()
	}
	pairs, err := dense.Fortran(rt, source.Concat(m.src.Name(), halves[:]...), half, append(slices.Clip(m.shape), 2))
	if err != nil {
		return nil, err
	}
	return tiles.Plain(pairs.Bytes(), whole, m.shape)
}
