package csv

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/lines"
)

const delimiters = ",;\t"

var tsv = &formats.Format{Extensions: []string{".tsv"}}

// readDialect takes the delimiter that the header has most of, unless the name says tab or
// another fits more of the rows in head. It warns if two fit equally well.
func (f *file) readDialect(ctx context.Context, head []byte) (warnings []error) {
	text := bytes.TrimPrefix(head, []byte(lines.BOM))
	f.start = int64(len(head) - len(text))
	line, _, _ := bytes.Cut(text, []byte("\n"))
	if named, ok := bytes.CutPrefix(bytes.TrimSuffix(line, []byte("\r")), []byte("sep=")); ok && len(named) == 1 && bytes.ContainsAny(named, delimiters+"|") {
		f.delimiter, f.start, f.skipped = named[0], f.start+int64(len(line))+1, 1
		return nil
	}
	found := headerDelimiters(text)
	switch {
	case f.isTSV && (len(found) == 0 || slices.Contains(found, '\t')):
		found = []byte{'\t'}
	case len(found) == 0:
		found = []byte{','}
	case len(found) > 1:
		fits := map[byte]int{}
		for _, delimiter := range found {
			f.delimiter = delimiter
			fits[delimiter] = f.fittingRows(ctx, text)
		}
		slices.SortStableFunc(found, func(a, b byte) int { return fits[b] - fits[a] })
		if fits[found[0]] == fits[found[1]] {
			warnings = append(warnings, fmt.Errorf("%s: %q and %q fit its rows equally well, and it is split at the first; to choose, put a line such as %q above the header",
				f.src.Name(), found[0], found[1], "sep="+string(found[1])))
		}
	}
	f.delimiter = found[0]
	return warnings
}

// headerDelimiters returns those that the header has outside quotes, the commonest first.
func headerDelimiters(text []byte) (found []byte) {
	counts, inQuotes, mayOpen := map[byte]int{}, false, true
header:
	for _, c := range bytes.TrimLeft(text, " \r\n") {
		switch {
		case c == '"' && (inQuotes || mayOpen):
			inQuotes, mayOpen = !inQuotes, true
		case inQuotes:
		case c == '\n':
			break header
		default:
			counts[c]++
			mayOpen = strings.IndexByte(delimiters, c) >= 0 || mayOpen && c == ' '
		}
	}
	found = slices.DeleteFunc([]byte(delimiters), func(c byte) bool { return counts[c] == 0 })
	slices.SortStableFunc(found, func(a, b byte) int { return counts[b] - counts[a] })
	return found
}

// fittingRows counts the rows that have as many cells as the first.
func (f *file) fittingRows(ctx context.Context, text []byte) (count int) {
	header := 0
	// Only ctx can fail it, and then what follows fails too.
	_ = f.eachRow(ctx, bytes.NewReader(text), func(_ lines.Span, width int) {
		if header == 0 {
			header = width
		} else if width == header {
			count++
		}
	})
	return count
}
