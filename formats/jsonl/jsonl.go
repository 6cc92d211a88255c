// Package jsonl reads JSON Lines as records: a line is a sample, and a key of
// its object a feature. Only LF ends a line, and blank lines are skipped.
package jsonl

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/lines"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is JSON Lines.
var Format = &formats.Format{
	Name:       "jsonl",
	Extensions: extensions,
	Leaf:       true,
	Text:       true,
	Scans:      true,
	Sniff:      lines.Sniff(extensions),
	Open:       open,
}

var extensions = []string{".jsonl", ".ndjson"}

var indexKind = index.Kind{Name: "jsonl", Version: 1}

// indented matches JSON whose first value takes several lines, so that every line would fail.
var indented = regexp.MustCompile(`^\x{feff}?\s*(\[\r?\n|\{\r?\n[ \t])`)

// parsedSize is about how many bytes of memory a byte of JSON becomes.
const parsedSize = 8

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	x, err := lines.Open(ctx, env, src, indexKind, func(ctx context.Context) ([]lines.Span, error) { return scan(ctx, src) })
	if err != nil {
		return nil, err
	}
	return &formats.Records{Header: formats.Header{Warnings: x.Warnings}, Source: src, Count: x.Count, Record: func(ctx context.Context, i int64) (*formats.Record, error) {
		text, line, err := x.Read(ctx, i)
		if err != nil {
			return nil, err
		}
		parsed, err := value.ParseJSON(text)
		object, ok := parsed.(value.Object)
		if err != nil {
			return nil, fault.Damagedf("%s: line %d is no JSON object on one line: %s", src.Name(), line, err.Error())
		} else if !ok {
			return nil, fault.Damagedf("%s: line %d is no JSON object; write each record as {\"name\": value}", src.Name(), line)
		}
		features := make([]formats.Feature, len(object))
		for i, pair := range object {
			features[i] = formats.Feature{Name: pair.Key, Cell: cellOf(pair.Value, int64(len(text)*parsedSize/len(object)))}
		}
		return &formats.Record{Features: features}, nil
	}}, nil
}

func scan(ctx context.Context, src source.Source) (spans []lines.Span, err error) {
	if head, err := lines.Head(ctx, src, formats.HeadSize); err != nil {
		return nil, err
	} else if indented.Match(head) {
		return nil, source.Unsupportedf(src, "it is indented JSON, and JSON Lines has an object on each line; jq -c '.[]' converts a list, and jq -c . a series of objects")
	}
	in := bufio.NewReaderSize(io.NewSectionReader(source.ReaderAt(ctx, src), 0, math.MaxInt64), 256<<10)
	span, blank := lines.Span{Line: 1}, true
	if head, _ := in.Peek(len(lines.BOM)); string(head) == lines.BOM {
		skipped, _ := in.Discard(len(head))
		span.Start = int64(skipped)
	}
	for ctx.Err() == nil {
		piece, err := in.ReadSlice('\n')
		span.Size, blank = span.Size+int64(len(piece)), blank && len(bytes.TrimSpace(piece)) == 0
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil && !errors.Is(err, io.EOF) {
			return spans, err
		}
		if !blank {
			if len(spans) == cap(spans) { // append grows a long slice by only a quarter.
				spans = slices.Grow(spans, len(spans))
			}
			spans = append(spans, span)
		}
		if err != nil {
			return spans, nil
		}
		span, blank = lines.Span{Start: span.Start + span.Size, Line: span.Line + 1}, true
	}
	return nil, ctx.Err()
}

func cellOf(v value.Value, held int64) formats.Cell {
	number := func(t dtype.Type, bits uint64) formats.Cell {
		return &formats.Numbers{Type: t, Inferred: true, Data: source.Bytes("a number", binary.LittleEndian.AppendUint64(nil, bits)[:t.Size])}
	}
	switch v := v.(type) {
	case nil:
		return nil
	case value.Text:
		return &formats.Blob{Data: source.Bytes("a string", []byte(v)), Content: "txt", Held: int64(len(v))}
	case value.Bool:
		if v {
			return number(dtype.Boolean, 1)
		}
		return number(dtype.Boolean, 0)
	case value.Int:
		return number(dtype.Int64, uint64(v))
	case value.Uint:
		return number(dtype.Uint64, uint64(v))
	case value.Float:
		return number(dtype.Float64, math.Float64bits(float64(v)))
	}
	return &formats.Document{Value: v, Held: held}
}
