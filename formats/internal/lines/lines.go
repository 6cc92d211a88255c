// Package lines indexes the records of a text file, for formats such as CSV.
package lines

import (
	"context"
	"encoding/binary"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// MaxSize bounds one record.
const MaxSize = 256 << 20

// BOM is the byte order mark that a UTF-8 file may begin with.
const BOM = "\ufeff"

// A Span is where one record lies. Line counts from 1.
type Span struct{ Start, Size, Line int64 }

// An Index has two sections: the count of records as a uint64, and their spans.
type Index struct {
	Count int64
	src   source.Source
	saved *index.Index
}

// Open returns the index of src, and calls scan if none is saved.
func Open(ctx context.Context, env *formats.Env, src source.Source, kind index.Kind, scan func(context.Context) ([]Span, error)) (*Index, error) {
	saved, err := env.Indexes.Open(ctx, src, kind, func(ctx context.Context) ([][]byte, error) {
		spans, err := scan(ctx)
		return [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(spans))), index.Bytes(spans)}, err
	})
	if err != nil {
		return nil, err
	}
	count := index.Slice[int64](saved.Summary())
	if len(count) != 1 || count[0] < 0 {
		return nil, index.Stale(src.Name())
	}
	return &Index{Count: count[0], src: src, saved: saved}, nil
}

// Read returns the text of record i, and the line on which it begins.
func (x *Index) Read(ctx context.Context, i int64) (text []byte, line int64, err error) {
	sections, err := x.saved.Sections(ctx)
	if err != nil {
		return nil, 0, err
	}
	spans := index.Slice[Span](sections[len(sections)-1])
	if i >= int64(len(spans)) {
		return nil, 0, index.Stale(x.src.Name())
	}
	span := spans[i]
	if span.Size > MaxSize {
		return nil, 0, source.Unsupportedf(x.src, "line %d is past the limit of %d bytes", span.Line, MaxSize)
	}
	text, err = source.Read(ctx, x.src, span.Start, span.Size)
	return text, span.Line, err
}
