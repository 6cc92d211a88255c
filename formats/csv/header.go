package csv

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// titleRows is how many rows below a possible title are looked at.
const titleRows = 8

// isTitle reports whether the first row is a title above a table of several columns. A title has only its
// first cell, unless it holds a delimiter that the table does not use. A spreadsheet pads it with delimiters.
func (f *file) isTitle(ctx context.Context, names []string) bool {
	last := min(f.rows.Count-1, titleRows)
	first := last/2 + 1 // A title may have several lines.
	if slices.ContainsFunc(names[1:], func(cell string) bool { return cell != "" }) {
		if first = 1; last < 2 || f.widthOf(ctx, first, last, f.delimiter) != 1 {
			return false
		}
	}
	candidates := delimiters
	if f.isTSV {
		candidates = string(f.delimiter)
	}
	return slices.ContainsFunc([]byte(candidates), func(delimiter byte) bool { return f.widthOf(ctx, first, last, delimiter) > 1 })
}

// widthOf returns the count of cells on which some rows agree, or 0.
func (f *file) widthOf(ctx context.Context, first, last int64, delimiter byte) (width int) {
	probe := *f
	probe.delimiter = delimiter
	for row := first; row <= last; row++ {
		cells, _, _ := probe.cells(ctx, row)
		if row > first && len(cells) != width {
			return 0
		}
		width = len(cells)
	}
	return width
}

// doubtNames warns of a header that reads as Python reads it, but hardly as its writer meant.
func (f *file) doubtNames(names []string) []error {
	if len(names) == 1 && strings.Contains(names[0], "|") {
		return []error{fmt.Errorf(`%s: it is read as the one column %.80q; to split it at "|", put the line "sep=|" above the header`, f.src.Name(), names[0])}
	}
	for len(names) > 0 && names[len(names)-1] == "" { // A spreadsheet pads its rows.
		names = names[:len(names)-1]
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return []error{fmt.Errorf("%s: several columns are named %.80q, and only the last is read; give each a name of its own", f.src.Name(), name)}
		}
		seen[name] = true
	}
	return nil
}
