package arrow

import (
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/columnar"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	maxSchemaDepth  = 100
	maxDecimalScale = 1000
	// Offsets may lead to one field many times, so a schema is bounded as it unfolds:
	// each field counts as its name and fieldSize more.
	maxSchemaSize, fieldSize = 32 << 20, 128
)

// The members of the union Type in Schema.fbs.
const (
	nullType = iota + 1
	intType
	floatType
	binaryType
	utf8Type
	boolType
	decimalType
	dateType
	timeType
	timestampType
	intervalType
	listType
	structType
	unionType
	fixedBinaryType
	fixedListType
	mapType
	durationType
	largeBinaryType
	largeUtf8Type
	largeListType
	runEndType
	binaryViewType
	utf8ViewType
	listViewType
	largeListViewType
)

// A layout is how a field's values lie in its buffers, which follow its validity bitmap.
type layout int

const (
	nulls      layout = iota // no buffer, and no bitmap either
	numbers                  // values of width bytes, or bits if that is 0
	decimals                 // values of width bytes
	fixedBytes               // values of width bytes
	varBytes                 // offsets of width bytes, and data
	byteViews                // views of 16 bytes, and any number of data buffers
	lists                    // offsets of width bytes into the child
	listViews                // offsets and sizes of width bytes
	fixedLists               // none: each has width items of the child
	structs                  // none
	indices                  // numbers of width bytes that lead into a dictionary
	refused
)

// A position counts what comes before a field in a batch, where fields lie depth first.
type position struct{ node, buffer, views int }

type field struct {
	name   string
	layout layout
	position
	width  int64
	shown  dtype.Type // of numbers, and of indices
	isText bool
	scale  int
	// children holds a list's item, a struct's fields, or a dictionary's values.
	children   []*field
	dictionary int64
	refusal    string
}

// decoded returns the field that holds the values themselves.
func (f *field) decoded() *field {
	if f.layout == indices {
		return f.children[0]
	}
	return f
}

func (f *field) isList() bool {
	return f.layout == lists || f.layout == listViews || f.layout == fixedLists
}

// holdsNumbers reports whether the field is a list that makes an array.
func (f *field) holdsNumbers() bool { return f.isList() && f.children[0].decoded().layout == numbers }

// emptyCell returns a cell of the field's kind.
func (f *field) emptyCell() formats.Cell {
	switch f = f.decoded(); {
	case f.layout == numbers || f.holdsNumbers():
		return new(formats.Numbers)
	case f.isList():
		return new(formats.List)
	case f.layout == structs:
		return &formats.Struct{Fields: featuresOf(f.children)}
	case f.isText:
		return &formats.Blob{Content: "txt"}
	}
	return &formats.Blob{Content: "bin"}
}

func featuresOf(fields []*field) []formats.Feature {
	features := make([]formats.Feature, len(fields))
	for i, f := range fields {
		features[i] = formats.Feature{Name: f.name, Cell: f.emptyCell()}
	}
	return features
}

type schemaParser struct {
	version int64
	size    int
}

// fields parses the vector of Field that parent has in a slot, and moves next past them.
func (p *schemaParser) fields(parent table, slot int64, next *position, depth int) (fields []*field, err error) {
	for t := range parent.tables(slot) {
		name := t.text(0)
		if p.size += fieldSize + len(name); p.size > maxSchemaSize || depth > maxSchemaDepth {
			return nil, fault.Unsupportedf("it is past the limit of %d bytes or %d levels", maxSchemaSize, maxSchemaDepth)
		}
		f, err := p.field(t, next, depth)
		if err != nil {
			return nil, err
		}
		f.name = string(name)
		fields = append(fields, f)
	}
	columnar.RenameRepeats(fields, func(f *field) *string { return &f.name })
	return fields, parent.err
}

func (p *schemaParser) field(t table, next *position, depth int) (*field, error) {
	encoding := t.table(4)
	if encoding.at == 0 {
		return p.values(t, next, depth)
	}
	f := &field{layout: indices, position: *next, dictionary: encoding.integer(0, 8, 0), shown: dtype.Int32, width: 4}
	if index := encoding.table(1); index.at != 0 && !f.setInteger(index) {
		return nil, fmt.Errorf("the indices of %.80q have an unknown type", t.text(0))
	}
	next.node, next.buffer = next.node+1, next.buffer+2
	values, err := p.values(t, new(position), depth) // They are the one column of other batches.
	f.children = []*field{values}
	return f, err
}

func (p *schemaParser) values(t table, next *position, depth int) (_ *field, err error) {
	f, id := &field{position: *next}, t.integer(2, 1, 0)
	buffers, ok := f.setType(id, t.table(3))
	if t.err != nil {
		return nil, t.err
	} else if !ok {
		return nil, fault.Unsupportedf("the field %.80q has type %d in a form that is unknown", t.text(0), id)
	}
	if id == unionType && p.version == version4 { // It had a validity bitmap then.
		buffers++
	}
	next.node, next.buffer = next.node+1, next.buffer+buffers
	if f.layout == byteViews {
		next.views++
	}
	if f.children, err = p.fields(t, 5, next, depth+1); err != nil {
		return nil, err
	}
	if n := len(f.children); f.layout != structs && f.layout != refused && (n > 1 || f.isList() != (n == 1)) {
		return nil, fmt.Errorf("the field %.80q has %d children, which its type does not allow", t.text(0), n)
	}
	if id == mapType && len(f.children[0].children) == 2 {
		pair := f.children[0].children
		pair[0].name, pair[1].name = "key", "value"
	}
	return f, nil
}

// setType takes a member of Type. It returns how many buffers that has, less the data buffers of views.
func (f *field) setType(id int64, t table) (buffers int, ok bool) {
	f.isText = id == utf8Type || id == largeUtf8Type || id == utf8ViewType || id == decimalType
	f.layout, f.width = numbers, 4
	if id == largeBinaryType || id == largeUtf8Type || id == largeListType || id == largeListViewType {
		f.width = 8
	}
	switch id {
	case nullType:
		f.layout = nulls
		return 0, true
	case boolType:
		f.shown, f.width = dtype.Boolean, 0
	case intType:
		if t.integer(0, 4, 0) != 128 { // Only polars writes those.
			return 2, f.setInteger(t)
		}
		f.layout, f.refusal = refused, "integers of 128 bits"
	case floatType:
		f.shown, ok = map[int64]dtype.Type{0: dtype.Float16, 1: dtype.Float32, 2: dtype.Float64}[t.integer(0, 2, 0)]
		f.width = int64(f.shown.Size)
		return 2, ok
	case dateType:
		if t.integer(0, 2, milliseconds) != 0 {
			return 2, f.setTime(dtype.Datetime, milliseconds, 8)
		}
		f.shown = dtype.Type{Kind: dtype.Datetime, Size: 8, Unit: "[D]"}
	case timeType:
		return 2, f.setTime(dtype.Timedelta, t.integer(0, 2, milliseconds), t.integer(1, 4, 32)/8)
	case timestampType:
		return 2, f.setTime(dtype.Datetime, t.integer(0, 2, 0), 8)
	case durationType:
		return 2, f.setTime(dtype.Timedelta, t.integer(0, 2, milliseconds), 8)
	case decimalType:
		f.layout, f.scale, f.width = decimals, int(t.integer(1, 4, 0)), t.integer(2, 4, 128)/8
		return 2, f.width >= 4 && f.width <= 32 && max(f.scale, -f.scale) <= maxDecimalScale
	case fixedBinaryType:
		f.layout, f.width = fixedBytes, t.integer(0, 4, 0)
		return 2, f.width >= 0
	case binaryType, utf8Type, largeBinaryType, largeUtf8Type:
		f.layout = varBytes
		return 3, true
	case binaryViewType, utf8ViewType:
		f.layout, f.width = byteViews, 16
	case listType, largeListType, mapType:
		f.layout = lists
	case listViewType, largeListViewType:
		f.layout = listViews
		return 3, true
	case fixedListType:
		f.layout, f.width = fixedLists, t.integer(0, 4, 0)
		return 1, f.width >= 0
	case structType:
		f.layout = structs
		return 1, true
	case intervalType:
		f.layout, f.refusal = refused, "intervals"
	case unionType:
		f.layout, f.refusal = refused, "unions"
		if isDense := t.integer(0, 2, 0) == 1; !isDense {
			return 1, true
		}
	case runEndType:
		f.layout, f.refusal = refused, "run-end encoded values"
		return 0, true
	default:
		return 0, false
	}
	return 2, true
}

func (f *field) setInteger(t table) bool {
	bits := t.integer(0, 4, 0)
	f.shown, f.width = dtype.Type{Kind: dtype.Uint, Size: int(bits / 8)}, bits/8
	if t.integer(1, 1, 0) != 0 {
		f.shown.Kind = dtype.Int
	}
	return bits == 8 || bits == 16 || bits == 32 || bits == 64
}

// milliseconds is the default of most units of time.
const milliseconds = 1

func (f *field) setTime(kind dtype.Kind, unit, width int64) bool {
	name, ok := map[int64]string{0: "[s]", milliseconds: "[ms]", 2: "[us]", 3: "[ns]"}[unit]
	f.shown, f.width = dtype.Type{Kind: kind, Size: 8, Unit: name}, width
	return ok && (width == 4 || width == 8)
}
