package parquet

import (
	"errors"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/columnar"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// maxSchemaDepth keeps every level within a byte.
const maxSchemaDepth = 100

type schema struct {
	columns []*field
	leaves  []*leaf
}

// A field is a leaf, a list or else a struct, as a reader sees it: the groups
// that only serve to spell a list or a map are gone.
type field struct {
	name string
	// def is the definition level from which the field is not null. A list has
	// items from the next.
	def uint8
	// rep is the repetition level at which a list goes on.
	rep uint8
	// The leaves below it are a range of the schema's.
	firstLeaf, endLeaf int

	leaf   *leaf
	item   *field
	fields []*field
}

// holdsNumbers reports whether the field is a list that makes an array.
func (f *field) holdsNumbers() bool {
	return f.item != nil && f.item.leaf != nil && f.item.leaf.isNumber()
}

// emptyCell returns a cell of the field's kind.
func (f *field) emptyCell() formats.Cell {
	switch {
	case f.holdsNumbers() || f.leaf != nil && f.leaf.isNumber():
		return new(formats.Numbers)
	case f.leaf != nil && f.leaf.isText():
		return &formats.Blob{Content: "txt"}
	case f.leaf != nil:
		return &formats.Blob{Content: "bin"}
	case f.item != nil:
		return new(formats.List)
	}
	fields := make([]formats.Feature, len(f.fields))
	for i, child := range f.fields {
		fields[i] = formats.Feature{Name: child.name, Cell: child.emptyCell()}
	}
	return &formats.Struct{Fields: fields}
}

// A schemaParser takes elements, which are stored depth first.
type schemaParser struct {
	schema
	elements []element
}

func newSchema(elements []element) (*schema, error) {
	if len(elements) == 0 {
		return nil, errors.New("it has no schema")
	}
	p := schemaParser{elements: elements[1:]}
	var err error
	if p.columns, err = p.children(elements[0], position{}); err != nil {
		return nil, err
	}
	if len(p.elements) > 0 {
		return nil, errors.New("its schema has elements past its end")
	}
	return &p.schema, nil
}

// A position is a place in the schema.
type position struct {
	def, rep uint8
	depth    int
	column   string // the top-level one
}

func (p *schemaParser) children(parent element, at position) (fields []*field, err error) {
	for range parent.children {
		f, err := p.field(at)
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	columnar.RenameRepeats(fields, func(f *field) *string { return &f.name })
	return fields, nil
}

// field parses the next element. A repeated one is a list that is never null.
func (p *schemaParser) field(at position) (*field, error) {
	if len(p.elements) == 0 {
		return nil, errors.New("its schema ends too soon")
	}
	e := p.elements[0]
	p.elements = p.elements[1:]
	if at.depth++; at.depth > maxSchemaDepth {
		return nil, fault.Unsupportedf("its schema is nested past the limit of %d levels", maxSchemaDepth)
	}
	if at.depth == 1 {
		at.column = e.name
	}
	outer := at
	if e.repetition == optional || e.repetition == repeated {
		at.def++
	}
	if e.repetition != repeated {
		return p.value(e, at)
	}
	at.rep++
	item, err := p.value(e, at)
	if err != nil {
		return nil, err
	}
	return &field{name: e.name, def: outer.def, rep: at.rep, item: item, firstLeaf: item.firstLeaf, endLeaf: item.endLeaf}, nil
}

// value parses what one occurrence of e holds.
func (p *schemaParser) value(e element, at position) (_ *field, err error) {
	f := &field{name: e.name, def: at.def, firstLeaf: len(p.leaves)}
	if e.isLeaf {
		if f.leaf, err = newLeaf(e, at); err != nil {
			return nil, fmt.Errorf("column %q: %w", at.column, err)
		}
		p.leaves = append(p.leaves, f.leaf)
		f.endLeaf = len(p.leaves)
		return f, nil
	}
	below := p.elements
	if f.fields, err = p.children(e, at); err != nil {
		return nil, err
	}
	f.endLeaf = len(p.leaves)
	if (e.id != listLogical && e.id != mapLogical) || e.children != 1 || below[0].repetition != repeated {
		return f, nil
	}
	list := f.fields[0]
	list.name = e.name
	switch fields := list.item.fields; {
	case e.id == mapLogical && len(fields) == 2:
		fields[0].name, fields[1].name = "key", "value"
	case len(fields) == 1 && below[1].repetition != repeated && below[0].name != "array" && below[0].name != e.name+"_tuple":
		// The middle group of a list only holds the item. In old files it is the item.
		list.item = fields[0]
	}
	return list, nil
}
