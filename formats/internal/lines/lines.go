// Package lines indexes the records of a text file, for formats such as CSV.
package lines

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// MaxSize bounds one record.
const MaxSize = 256 << 20

// BOM is the byte order mark that a UTF-8 file may begin with.
const BOM = "\ufeff"

// A Span is where one record lies. Line counts from 1.
type Span struct{ Start, Size, Line int64 }

// An Index has two sections: the count of records as a uint64, followed by the
// message of any damage that ended the scan, and the records' spans.
type Index struct {
	Count int64
	// Warnings has the damage, such as a cut in a compressed file, at which the records end, or says that the file is empty.
	Warnings []error
	src      source.Source
	saved    *index.Index
}

// Sniff returns the Sniff of a format that is known by these extensions. An empty
// file is one too, since a job writes such a shard when it has no rows for it.
func Sniff(extensions []string) func(context.Context, formats.Input, []byte) formats.Match {
	named := &formats.Format{Extensions: extensions}
	return func(_ context.Context, in formats.Input, head []byte) formats.Match {
		if len(head) == 0 && named.Claims(in.Base) {
			return formats.Likely
		}
		return formats.IfNamed
	}
}

// Head returns up to size bytes from the start of src, and refuses text whose lines cannot be found.
func Head(ctx context.Context, src source.Source, size int64) ([]byte, error) {
	head, err := io.ReadAll(io.NewSectionReader(source.ReaderAt(ctx, src), 0, size))
	first, _, _ := bytes.Cut(head, []byte("\n"))
	switch {
	case err != nil && (len(head) == 0 || !errors.Is(err, fault.ErrDamaged)):
		return nil, err
	case bytes.IndexByte(first, 0) >= 0:
		return nil, source.Unsupportedf(src, "it is UTF-16 or no text at all; save it as UTF-8")
	case len(first) == len(head) && bytes.IndexByte(bytes.TrimSpace(first), '\r') >= 0:
		return nil, source.Unsupportedf(src, "its lines end with CR alone; save it with LF or CRLF")
	}
	return head, nil
}

// Open returns the index of src, and calls scan if none is saved. With damage,
// scan returns the whole records before it.
func Open(ctx context.Context, env *formats.Env, src source.Source, kind index.Kind, scan func(context.Context) ([]Span, error)) (*Index, error) {
	saved, err := env.Indexes.Open(ctx, src, kind, func(ctx context.Context) ([][]byte, error) {
		spans, err := scan(ctx)
		summary := binary.LittleEndian.AppendUint64(nil, uint64(len(spans)))
		if errors.Is(err, fault.ErrDamaged) && len(spans) > 0 {
			summary, err = append(summary, strings.TrimPrefix(err.Error(), src.Name()+": ")...), nil
		}
		return [][]byte{summary, index.Bytes(spans)}, err
	})
	if err != nil {
		return nil, err
	}
	summary := saved.Summary()
	if len(summary) < 8 || int64(binary.LittleEndian.Uint64(summary)) < 0 {
		return nil, index.Stale(src.Name())
	}
	x := &Index{Count: int64(binary.LittleEndian.Uint64(summary)), src: src, saved: saved}
	if damage := summary[8:]; len(damage) > 0 {
		x.Warnings = []error{fault.Damagedf("%s: only the lines before this damage are read: %s", src.Name(), string(damage))}
	} else if x.Count == 0 && source.TraitsOf(src).Decoded == "" && src.Size() == 0 {
		x.Warnings = []error{fmt.Errorf("%s: the file is empty, so it has no samples; if it should have some, fetch or copy it again", src.Name())}
	}
	return x, nil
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
