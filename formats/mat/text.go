package mat

import (
	"context"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
)

const (
	maxText = 64 << 20
	// maxBlanks bounds text that is stored as no bytes at all.
	maxBlanks = 1 << 16
)

// characterSizes gives the types of element whose characters all have one size.
var characterSizes = map[uint64]int{miInt8: 1, miUint8: 1, miUint16: 2, miUTF16: 2, miUTF32: 4}

// characters returns a char array as a string, or as lists of its rows. It runs on a
// copy of the matrix, since a value may be loaded again.
func (m matrix) characters(ctx context.Context) (value.Value, error) {
	if m.count == 0 {
		return value.Text(""), nil
	}
	e, err := m.next(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := m.read(ctx, e, "text", maxText)
	if err != nil {
		return nil, err
	}
	var units []rune
	switch size := characterSizes[e.kind]; {
	case e.size == 0 && m.count <= maxBlanks: // Some writers store spaces so.
		units = slices.Repeat([]rune{' '}, int(m.count))
	case e.kind == miUTF8:
		units = []rune(string(stored))
	case size > 0:
		for unit := range slices.Chunk(stored, size) {
			units = append(units, rune(dtype.Word(unit, m.big)))
		}
	}
	if int64(len(units)) < m.count { // MATLAB counts a character beyond U+FFFF twice, and scipy once.
		wide := utf16.Encode(units)
		units = units[:0]
		for _, unit := range wide {
			units = append(units, rune(unit))
		}
	}
	if int64(len(units)) != m.count {
		return nil, m.damagedf("%d characters of type %d do not fit the shape %d", len(units), e.kind, m.shape)
	}
	if len(m.shape) == 2 && m.shape[0] == 1 {
		return rows(units, m.shape[1:], 1), nil
	}
	return rows(units, m.shape, 1), nil
}

// rows joins characters along the last axis. A step along the first is stride characters.
func rows(units []rune, shape []int64, stride int64) value.Value {
	if len(shape) > 1 {
		list := make(value.List, shape[0])
		for i := range shape[0] {
			list[i] = rows(units[i*stride:], shape[1:], stride*shape[0])
		}
		return list
	}
	var row strings.Builder
	for i := int64(0); i < shape[0]; i++ {
		r := units[i*stride]
		if utf16.IsSurrogate(r) && i+1 < shape[0] && utf16.IsSurrogate(units[(i+1)*stride]) {
			i++
			r = utf16.DecodeRune(r, units[i*stride])
		}
		row.WriteRune(r)
	}
	return value.Text(strings.TrimRight(row.String(), "\x00"))
}
