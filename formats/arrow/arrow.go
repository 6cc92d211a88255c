// Package arrow reads Arrow IPC files and streams, and so Feather 2, as records
// that are laid out as Parquet's are. Opening reads the metadata of each batch. A value
// is a range of the source, or of a compressed buffer that is decoded once into the cache.
//
// The specification is in github.com/apache/arrow: format/*.fbs and docs/source/format/Columnar.rst.
//
// arrow-go is not used because it takes a batch only whole: it needs all of the body in memory,
// and decompresses every buffer, at the size that the file claims, to give one value. The
// accessors of the flatbuffers module have no verifier in Go, and panic on a bad offset.
package arrow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/huggingface"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is Arrow's IPC format.
var Format = &formats.Format{
	Name:       "arrow",
	Extensions: []string{".arrow", ".arrows", ".feather", ".ipc"},
	Sniff:      sniff,
	Open:       open,
}

// A stream is messages: a schema, and then batches of dictionaries and of rows. A file is:
//
//	"ARROW1", padded to 8 bytes
//	a stream
//	footer: the schema again, and a block that locates each batch
//	the footer's length, a little-endian int32
//	"ARROW1"
const (
	magic                             = "ARROW1"
	magicSize, trailerSize, blockSize = 8, 10, 24
)

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte(magic+"\x00\x00")) {
		return formats.Sure
	}
	head, marked := bytes.CutPrefix(head, []byte(marker))
	if len(head) < 4 {
		return formats.No
	}
	size, t := signed(head[:4]), rootOf(head[4:])
	version, kind, bodySize := t.integer(0, 2, 0), t.integer(1, 1, 0), t.integer(3, 8, 0)
	switch {
	case t.err != nil || size <= t.at || size%4 != 0 || version != version4 && version != version5 || kind != schemaMessage || bodySize != 0:
		return formats.No
	case marked:
		return formats.Sure
	}
	return formats.Likely
}

type file struct {
	*resources.Runtime
	src     source.Source
	owner   cache.Owner
	columns []*field
	classes map[string][]string
	batches []extent
	// dictionaries holds the batches of each dictionary, in their order.
	dictionaries map[int64][]extent
	hasFooter    bool
}

// An extent is a batch's place in the file, and among the rows of its table or dictionary.
type extent struct {
	at, first, rows int64
	// base is the batch that a dictionary began with. A later one adds to it or replaces it.
	base int
}

func (e extent) end() int64 { return e.first + e.rows }

// locate returns the extent that holds a row, or false.
func locate(extents []extent, row int64) (extent, bool) {
	i := sort.Search(len(extents), func(i int) bool { return extents[i].end() > row })
	if row < 0 || i == len(extents) {
		return extent{}, false
	}
	return extents[i], true
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	f := &file{Runtime: env.Runtime, src: in.File, owner: cache.NewOwner(), dictionaries: map[int64][]extent{}}
	warnings, err := f.read(ctx)
	if err != nil {
		return nil, err
	}
	records := &formats.Records{Header: formats.Header{Warnings: warnings}, Source: f.src, Schema: featuresOf(f.columns), Classes: f.classes}
	if n := len(f.batches); n > 0 {
		records.Count = f.batches[n-1].end()
	}
	features := records.Schema
	records.Record = func(_ context.Context, row int64) (*formats.Record, error) {
		return &formats.Record{
			Features: features,
			Load:     func(ctx context.Context, i int) (formats.Cell, error) { return f.cell(ctx, f.columns[i], row, nil) },
			LoadPart: func(ctx context.Context, i int, keep func(string, bool) bool) (formats.Cell, error) {
				return f.cell(ctx, f.columns[i], row, keep)
			},
		}, nil
	}
	return records, nil
}

// read finds the schema and the batches.
func (f *file) read(ctx context.Context) (warnings []error, err error) {
	head, err := source.Read(ctx, f.src, 0, magicSize)
	if err != nil {
		return nil, err
	} else if !bytes.HasPrefix(head, []byte(magic)) {
		return f.readStream(ctx, 0)
	}
	end := f.src.Size() - trailerSize
	trailer, err := source.Read(ctx, f.src, end, trailerSize)
	if err != nil && !errors.Is(err, fault.ErrDamaged) {
		return nil, err
	} else if f.hasFooter = bytes.HasSuffix(trailer, []byte(magic)); f.hasFooter {
		return nil, f.readFooter(ctx, end, signed(trailer[:4]))
	}
	if warnings, err = f.readStream(ctx, magicSize); err == nil && (len(warnings) == 0 || !errors.Is(warnings[0], fault.ErrDamaged)) {
		warnings = []error{source.Damagedf(f.src, end, "it has no Arrow footer, so it is cut short or still being written; fetch or copy it again")}
	}
	return warnings, err
}

// readStream takes batches up to the stream's end, or with a warning up to damage.
func (f *file) readStream(ctx context.Context, at int64) (warnings []error, err error) {
	m, err := f.message(ctx, at)
	if err != nil {
		return nil, err
	} else if m.kind != schemaMessage {
		return nil, source.Damagedf(f.src, at, "it does not begin with an Arrow schema")
	} else if err := f.parseSchema(m.header, m.version); err != nil {
		return nil, f.explain(err, at, "schema")
	}
	for m.kind != endOfStream && m.end < f.src.Size() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		at = m.end
		if m, err = f.message(ctx, at); err == nil && m.kind != endOfStream {
			err = f.add(m.summary)
		}
		if errors.Is(err, fault.ErrDamaged) {
			return []error{fmt.Errorf("%w; only the batches before that are read", err)}, nil
		} else if err != nil {
			return nil, err
		}
	}
	if left := f.src.Size() - m.end; left > 0 {
		warnings = append(warnings, source.Damagedf(f.src, m.end, "%d bytes follow the end of the Arrow stream, and are not read", left))
	}
	return warnings, nil
}

func (f *file) readFooter(ctx context.Context, end, size int64) error {
	data, err := f.metadata(ctx, end-size, size)
	if err != nil {
		return err
	}
	footer := rootOf(data)
	dictionaries, _ := footer.vector(2, blockSize)
	batches, _ := footer.vector(3, blockSize)
	if err := f.parseSchema(footer.table(1), footer.integer(0, 2, 0)); err != nil {
		return f.explain(err, end-size, "footer")
	}
	blocks := append(bytes.Clone(dictionaries), batches...)
	summaries, seen := make([]summary, len(blocks)/blockSize), map[int64]bool{}
	for i := range summaries {
		at := signed(blocks[i*blockSize:][:8])
		if seen[at] {
			return source.Damagedf(f.src, end-size, "its footer names the batch at %d twice", at)
		}
		summaries[i].at, seen[at] = at, true
	}
	err = workers.UntilError(ctx, len(summaries), workers.For(source.TraitsOf(f.src).Remote), func(i int) error {
		m, err := f.message(ctx, summaries[i].at)
		summaries[i] = m.summary
		return err
	})
	for i := 0; i < len(summaries) && err == nil; i++ {
		err = f.add(summaries[i])
	}
	return err
}

func (f *file) parseSchema(schema table, version int64) (err error) {
	switch {
	case schema.err != nil || schema.at == 0:
		return errors.New("it has no schema")
	case schema.integer(0, 2, 0) != 0:
		return fault.Unsupportedf("it is big-endian; read it with pyarrow and write it again")
	}
	f.classes = huggingface.Classes(schema.lookup(2, huggingface.Key))
	f.columns, err = (&schemaParser{version: version}).fields(schema, 1, new(position), 1)
	return err
}

// add puts a batch after the others of its table or dictionary.
func (f *file) add(s summary) error {
	before := f.batches
	if s.kind == dictionaryMessage {
		before = f.dictionaries[s.dictionary]
	} else if s.kind != batchMessage {
		return source.Damagedf(f.src, s.at, "the message here is no batch")
	}
	e := extent{at: s.at, rows: s.rows, base: len(before)}
	if n := len(before); n > 0 && (s.kind == batchMessage || s.isDelta) {
		e.first, e.base = before[n-1].end(), before[n-1].base
	} else if n > 0 && f.hasFooter {
		return source.Damagedf(f.src, s.at, "a dictionary is replaced, which only a stream may do")
	}
	if e.rows < 0 || e.rows > math.MaxInt64-e.first {
		return source.Damagedf(f.src, s.at, "a batch counts %d rows", e.rows)
	}
	if before = append(before, e); s.kind == dictionaryMessage {
		f.dictionaries[s.dictionary] = before
	} else {
		f.batches = before
	}
	return nil
}

// dictionaryAt returns the batches that make up a dictionary, as it stands for the message at a place.
func (f *file) dictionaryAt(id, at int64) []extent {
	parts := f.dictionaries[id]
	if !f.hasFooter {
		parts = parts[:sort.Search(len(parts), func(i int) bool { return parts[i].at > at })]
	}
	if len(parts) == 0 {
		return nil
	}
	return parts[parts[len(parts)-1].base:]
}

// explain gives a parser's error its place, and makes it damage unless it is a refusal.
func (f *file) explain(err error, at int64, what string) error {
	if errors.Is(err, fault.ErrUnsupported) {
		return source.Unsupportedf(f.src, "%s: %w", what, err)
	}
	return source.Damagedf(f.src, at, "%s: %w; fetch or copy the file again", what, err)
}
