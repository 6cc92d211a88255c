// Package csv reads the rows under a header as records, as Python's DictReader
// does. Every cell is text. A row with nothing in it is no row.
package csv

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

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

func newFormat(trims bool) *formats.Format {
	return &formats.Format{
		Name:       "csv",
		Extensions: []string{".csv", ".tsv"},
		Leaf:       true,
		Text:       true,
		Scans:      true,
		Sniff:      func(context.Context, formats.Input, []byte) formats.Match { return formats.IfNamed },
		Open: func(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
			return (&file{src: in.File, trims: trims}).open(ctx, env)
		},
	}
}

// maxHeader bounds the search for the delimiter.
const maxHeader = 1 << 20

type file struct {
	src       source.Source
	trims     bool
	delimiter rune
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
	f.readDialect(head)
	kind := index.Kind{Name: "csv", Version: 2} // Version 1 took a line of spaces for a row.
	if f.trims {
		kind.Name = "csv.trimmed"
	}
	if f.rows, err = lines.Open(ctx, env, f.src, kind, f.scan); err != nil {
		return nil, err
	} else if f.rows.Count == 0 {
		return nil, source.Unsupportedf(f.src, "it is empty, with not even a header")
	}
	names, _, err := f.cells(ctx, 0)
	if err != nil {
		return nil, err
	}
	if !f.trims && f.isTitle(ctx, names) {
		return nil, source.Unsupportedf(f.src, "its first row, %.80q, names one column, and the rows below have more; delete any title above the header, or name each column", names[0])
	}
	for _, name := range names {
		f.schema = append(f.schema, formats.Feature{Name: name, Cell: &formats.Blob{Content: "txt"}})
	}
	return &formats.Records{Header: formats.Header{Warnings: f.rows.Warnings}, Source: f.src, Count: f.rows.Count - 1, Schema: f.schema, Record: f.record}, nil
}

// titleRows is how many rows below a lone name are looked at.
const titleRows = 8

// isTitle reports whether the first row has only its first cell, as a title has, above a table
// of several columns. A spreadsheet pads a title with delimiters, and a person does not.
func (f *file) isTitle(ctx context.Context, names []string) bool {
	isFilled := func(cell string) bool { return cell != "" }
	if slices.ContainsFunc(names[1:], isFilled) {
		return false
	}
	// A title says nothing of the delimiter, so the last rows must agree on one.
	last := min(f.rows.Count-1, titleRows)
	return last > 0 && slices.ContainsFunc([]rune(delimiters), func(delimiter rune) bool {
		probe, width := *f, 0
		probe.delimiter = delimiter
		for row := last; row > last/2; row-- {
			cells, _, _ := probe.cells(ctx, row)
			if len(cells) < 2 || width > 0 && len(cells) != width {
				return false
			}
			width = len(cells)
		}
		return true
	})
}

const delimiters = ",;\t"

// readDialect takes the delimiter that the header has most of, outside quotes.
func (f *file) readDialect(head []byte) {
	text := bytes.TrimPrefix(head, []byte(lines.BOM))
	f.start = int64(len(head) - len(text))
	line, _, _ := bytes.Cut(text, []byte("\n"))
	if named, ok := bytes.CutPrefix(bytes.TrimSuffix(line, []byte("\r")), []byte("sep=")); ok && len(named) == 1 && bytes.ContainsAny(named, delimiters+"|") {
		f.delimiter, f.start, f.skipped = rune(named[0]), f.start+int64(len(line))+1, 1
		return
	}
	var counts [len(delimiters)]int
	quoted := false
	for _, c := range bytes.TrimLeft(text, " \r\n") {
		if quoted = quoted != (c == '"'); !quoted && c == '\n' {
			break
		} else if at := strings.IndexByte(delimiters, c); at >= 0 && !quoted {
			counts[at]++
		}
	}
	f.delimiter = rune(delimiters[slices.Index(counts[:], slices.Max(counts[:]))])
}

func (f *file) newReader(in io.Reader) *csv.Reader {
	r := csv.NewReader(in)
	r.Comma, r.LazyQuotes, r.FieldsPerRecord, r.ReuseRecord = f.delimiter, true, -1, true
	r.TrimLeadingSpace = f.trims && f.delimiter != '\t' // It would take a tab for a space.
	return r
}

func (f *file) scan(ctx context.Context) (spans []lines.Span, err error) {
	r := f.newReader(bufio.NewReaderSize(io.NewSectionReader(source.ReaderAt(ctx, f.src), f.start, math.MaxInt64-f.start), 256<<10))
	width := 0 // of the header
	for ctx.Err() == nil {
		start := r.InputOffset()
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return spans, nil
		} else if err != nil {
			return spans, err
		}
		if len(cells) == 1 && width != 1 && strings.TrimSpace(cells[0]) == "" {
			continue // Only in a table of one column can a line of spaces be a row.
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return f.trim(cell) != "" }) {
			width = cmp.Or(width, len(cells))
			line, _ := r.FieldPos(0)
			spans = append(spans, lines.Span{Start: f.start + start, Size: r.InputOffset() - start, Line: int64(line) + f.skipped})
		}
	}
	return nil, ctx.Err()
}

func (f *file) trim(cell string) string {
	if f.trims {
		return strings.Trim(cell, " \t\u00a0")
	}
	return cell
}

// buffers spares each row the buffer that a csv.Reader would make.
var buffers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

func (f *file) cells(ctx context.Context, row int64) (cells []string, line int64, err error) {
	text, line, err := f.rows.Read(ctx, row)
	if err != nil {
		return nil, 0, err
	}
	if bytes.Count(text, []byte(`"`))%2 == 1 && bytes.Contains(bytes.TrimSpace(text), []byte("\n")) {
		return nil, 0, fault.Damagedf("%s: line %d: a quote is opened and never closed", f.src.Name(), line)
	}
	buffer := buffers.Get().(*bufio.Reader)
	defer buffers.Put(buffer)
	buffer.Reset(bytes.NewReader(text))
	if cells, err = f.newReader(buffer).Read(); err != nil {
		return nil, 0, index.Stale(f.src.Name())
	}
	for i := range cells {
		cells[i] = f.trim(cells[i])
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
