package parquet

// A part is a column with only some of its leaves, so that the others' pages are not read.
type part struct {
	// column numbers its leaves from 0.
	column *field
	// leaves has the schema's number for each.
	leaves []int
}

// partOf keeps the leaves of a column that keep accepts, as formats.Record.LoadPart describes.
func partOf(column *field, keep func(path string, binary bool) bool) part {
	var p part
	p.column = p.prune(column, "", keep)
	return p
}

// prune leaves a field with no leaves where it keeps none, and that assembles as null.
func (p *part) prune(f *field, path string, keep func(path string, binary bool) bool) *field {
	pruned := *f
	pruned.firstLeaf, pruned.fields = len(p.leaves), nil
	if f.leaf != nil && keep(path, !f.leaf.isNumber() && !f.leaf.isText()) {
		p.leaves = append(p.leaves, f.firstLeaf)
	} else if f.item != nil {
		pruned.item = p.prune(f.item, path, keep)
	}
	for _, child := range f.fields {
		pruned.fields = append(pruned.fields, p.prune(child, path+"."+child.name, keep))
	}
	pruned.endLeaf = len(p.leaves)
	return &pruned
}

// leafAt returns the schema's number for leaf i of the column.
func (p part) leafAt(i int) int {
	if p.leaves == nil {
		return p.column.firstLeaf + i
	}
	return p.leaves[i]
}
