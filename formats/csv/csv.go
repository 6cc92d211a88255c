// Package csv reads the rows under a header as records, as Python's DictReader
// does. Every cell is text. A row with nothing in it is no row.
//
// encoding/csv is not used because it differs from Python where text follows a closing
// quote, as in `"Hello," she said`: it either fails, or with LazyQuotes stays
// in the quoted cell and takes the next rows into it.
package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/lines"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format keeps each cell as it is written.
var Format = newFormat(false)

// Trimmed is Format for a table that a person keeps. Spaces around a cell are
// dropped, and an empty cell is absent.
var Trimmed = newFormat(true)

var extensions = []string{".csv", ".tsv"}

func newFormat(trims bool) *formats.Format {
	return &formats.Format{
		Name:       "csv",
		Extensions: extensions,
		Leaf:       true,
		Text:       true,
		Scans:      true,
		Sniff:      lines.Sniff(extensions),
		Open: func(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
			return (&file{src: in.File, trims: trims, isTSV: tsv.ClaimsStream(in.Base)}).open(ctx, env)
		},
	}
}

// maxHeader bounds the search for the delimiter.
const maxHeader = 1 << 20

type file struct {
	src       source.Source
	trims     bool
	isTSV     bool // by its name
	delimiter byte
	// start is past the byte order mark and Excel's line "sep=;", and skipped counts that line.
	start, skipped int64
	rows           *lines.Index // the header is the first
	schema         []formats.Feature
}

func (f *file) open(ctx context.Context, env *formats.Env) (formats.Dataset, error) {
	head, err := lines.Head(ctx, f.src, maxHeader)
	if err != nil {
		return nil, err
	}
	doubts := f.readDialect(ctx, head)
	kind := index.Kind{Name: "csv", Version: 3} // Earlier versions ended some rows elsewhere.
	if f.trims {
		kind.Name = "csv.trimmed"
	}
	if f.isTSV { // The same bytes may have another delimiter under another name.
		kind.Name += ".tsv"
	}
	if f.rows, err = lines.Open(ctx, env, f.src, kind, f.scan); err != nil {
		return nil, err
	} else if len(head) == 0 && !f.trims {
		return &formats.Records{Header: formats.Header{Warnings: f.rows.Warnings}, Source: f.src, Schema: []formats.Feature{}, Record: f.record}, nil
	} else if f.rows.Count == 0 {
		return nil, source.Unsupportedf(f.src, "it is empty, with not even a header")
	}
	names, _, err := f.cells(ctx, 0)
	if err != nil {
		return nil, err
	}
	if !f.trims && f.isTitle(ctx, names) {
		return nil, source.Unsupportedf(f.src, "its first row, which begins %.80q, does not name the columns of the rows below; delete any title above the header, or name each column", names[0])
	}
	if !f.trims { // A table to join reports these itself.
		doubts = append(doubts, f.doubtNames(names)...)
	}
	for _, name := range names {
		f.schema = append(f.schema, formats.Feature{Name: name, Cell: &formats.Blob{Content: "txt"}})
	}
	return &formats.Records{Header: formats.Header{Warnings: append(doubts, f.rows.Warnings...)}, Source: f.src, Count: f.rows.Count - 1, Schema: f.schema, Record: f.record}, nil
}

func (f *file) newParser() *parser { return &parser{delimiter: f.delimiter, skipsSpaces: f.trims} }

func (f *file) scan(ctx context.Context) (spans []lines.Span, err error) {
	in := io.NewSectionReader(source.ReaderAt(ctx, f.src), f.start, math.MaxInt64-f.start)
	err = f.eachRow(ctx, in, func(span lines.Span, _ int) { spans = append(spans, span) })
	return spans, err
}

// eachRow visits the rows that hold something, with their counts of cells. in begins at f.start.
func (f *file) eachRow(ctx context.Context, in io.Reader, visit func(span lines.Span, width int)) error {
	p, buffer := f.newParser(), make([]byte, 64<<10)
	span, breaks := lines.Span{Start: f.start, Line: 1 + f.skipped}, 0
	headerWidth := 0
	endRow := func(closed bool) {
		// Only in a table of one column can a line of spaces be a row.
		isSpaces := len(p.ends) == 1 && headerWidth != 1 && len(bytes.TrimSpace(p.text)) == 0
		isEmpty := len(p.text) == 0 || f.trims && len(bytes.Trim(p.text, spaces)) == 0
		if !closed || !isSpaces && !isEmpty {
			headerWidth = cmp.Or(headerWidth, len(p.ends))
			visit(span, len(p.ends))
		}
		span, breaks = lines.Span{Start: span.Start + span.Size, Line: span.Line + int64(breaks)}, 0
		p.reset()
	}
	for ctx.Err() == nil {
		size, err := in.Read(buffer)
		for text := buffer[:size]; len(text) > 0; {
			n, ended := p.feed(text)
			span.Size, breaks, text = span.Size+int64(n), breaks+bytes.Count(text[:n], []byte("\n")), text[n:]
			if ended {
				endRow(true)
			}
		}
		if errors.Is(err, io.EOF) {
			endRow(p.finish())
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

const spaces = " \t\u00a0"

func (f *file) cells(ctx context.Context, row int64) (cells []string, line int64, err error) {
	text, line, err := f.rows.Read(ctx, row)
	if err != nil {
		return nil, 0, err
	}
	p := f.newParser()
	p.text, p.ends = make([]byte, 0, len(text)), make([]int, 0, len(f.schema))
	if _, ended := p.feed(text); !ended && !p.finish() {
		return nil, 0, fault.Damagedf("%s: line %d: a quote is opened and never closed", f.src.Name(), line)
	}
	cells = p.cells()
	for i := 0; f.trims && i < len(cells); i++ {
		cells[i] = strings.Trim(cells[i], spaces)
	}
	for f.trims && len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, line, nil
}

func (f *file) record(ctx context.Context, i int64) (*formats.Record, error) {
	cells, line, err := f.cells(ctx, i+1)
	if err != nil {
		return nil, err
	}
	if len(cells) > len(f.schema) {
		return nil, fault.Damagedf("%s: line %d has %d cells, and the first row names %d columns; delete any title above the header, and quote each cell that holds a %q",
			f.src.Name(), line, len(cells), len(f.schema), f.delimiter)
	}
	features := make([]formats.Feature, len(f.schema))
	for i := range features {
		if features[i].Name = f.schema[i].Name; i < len(cells) && (cells[i] != "" || !f.trims) {
			features[i].Cell = &formats.Blob{Data: source.Bytes("a cell", []byte(cells[i])), Content: "txt", Untyped: true, Held: int64(len(cells[i]))}
		}
	}
	return &formats.Record{Features: features}, nil
}
