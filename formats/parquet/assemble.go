package parquet

import (
	"errors"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

var errLevels = errors.New("its levels do not agree with the schema or with each other")

// An assembler puts a nested value together from the runs of its leaves. An
// entry's definition level says how much of its path is there, and its
// repetition level which list on the path it adds an item to.
type assembler struct {
	runs      []run
	firstLeaf int
	cells     int
}

func (a *assembler) row(column *field) (formats.Cell, error) {
	cell, err := a.cell(column, 0, 0)
	if err == nil && slices.ContainsFunc(a.runs, func(r run) bool { return len(r.def) > 0 }) {
		return nil, errLevels
	}
	return cell, err
}

// cell takes one occurrence of f. Each of its leaves starts at level rep, and
// has at least level def.
func (a *assembler) cell(f *field, rep, def uint8) (formats.Cell, error) {
	runs := a.runs[f.firstLeaf-a.firstLeaf : f.endLeaf-a.firstLeaf]
	if len(runs) == 0 {
		return nil, nil
	}
	if a.cells++; a.cells > maxRowCells {
		return nil, errRowTooLarge
	}
	first := &runs[0]
	switch {
	case len(first.def) == 0 || first.rep[0] != rep || first.def[0] < def:
		return nil, errLevels
	case first.def[0] < f.def:
		return nil, skipEntry(runs)
	case f.leaf != nil:
		return first.value(), nil
	case f.holdsNumbers():
		return first.array(f)
	case f.item != nil && first.def[0] == f.def:
		return new(formats.List), skipEntry(runs)
	case f.item != nil:
		return a.list(f, first, rep)
	}
	fields := make([]formats.Feature, len(f.fields))
	for i, child := range f.fields {
		cell, err := a.cell(child, rep, f.def)
		if err != nil {
			return nil, err
		}
		fields[i] = formats.Feature{Name: child.name, Cell: cell}
	}
	return &formats.Struct{Fields: fields}, nil
}

func (a *assembler) list(f *field, first *run, rep uint8) (formats.Cell, error) {
	list := new(formats.List)
	for more := true; more; more, rep = len(first.rep) > 0 && first.rep[0] == f.rep, f.rep {
		item, err := a.cell(f.item, rep, f.def+1)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

// skipEntry drops the one entry that a null or an empty list has in each leaf.
func skipEntry(runs []run) error {
	rep, def := runs[0].rep[0], runs[0].def[0]
	for i := range runs {
		r := &runs[i]
		if len(r.def) == 0 || r.rep[0] != rep || r.def[0] != def {
			return errLevels
		}
		r.drop(1)
	}
	return nil
}

func (r *run) drop(entries int) { r.rep, r.def = r.rep[entries:], r.def[entries:] }

func (r *run) takeNumbers(count int) []byte {
	taken := r.numbers[:count*r.shown.Size]
	r.numbers = r.numbers[len(taken):]
	return taken
}

func (r *run) value() formats.Cell {
	r.drop(1)
	if r.leaf.isNumber() {
		return &formats.Numbers{Type: r.shown, TextScale: r.textScale, Data: source.Bytes(r.leaf.name, r.takeNumbers(1))}
	}
	blob := r.blobs[0]
	r.blobs = r.blobs[1:]
	return blob
}

// array takes a list of numbers.
func (r *run) array(list *field) (formats.Cell, error) {
	count := 1
	for count < len(r.rep) && r.rep[count] == list.rep {
		count++
	}
	def := r.def[:count]
	r.drop(count)
	n := &formats.Numbers{Type: r.shown, TextScale: r.textScale, Shape: []int64{int64(count)}}
	var data []byte
	switch least := slices.Min(def); {
	case least == r.leaf.maxDef:
		data = r.takeNumbers(count)
	case least == list.def && count == 1:
		n.Shape[0] = 0
	case least <= list.def:
		return nil, errLevels
	default:
		data, n.Nulls = make([]byte, count*n.Type.Size), make([]bool, count)
		for i := range def {
			if n.Nulls[i] = def[i] < r.leaf.maxDef; !n.Nulls[i] {
				copy(data[i*n.Type.Size:], r.takeNumbers(1))
			}
		}
	}
	n.Data = source.Bytes(r.leaf.name, data)
	return n, nil
}
