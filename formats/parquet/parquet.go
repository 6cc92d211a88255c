// Package parquet reads Apache Parquet files as records: a row is a sample and
// a top-level column a feature. Opening reads the footer alone. A feature of a
// row costs the pages that hold it, which are decoded once and shared through
// the cache; uncompressed bytes values stay ranges of the source.
//
// The specification is github.com/apache/parquet-format.
//
// parquet-go is not used because, without an offset index, it starts a column chunk again
// for each seek.
package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sort"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/huggingface"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is Parquet.
var Format = &formats.Format{
	Name:       "parquet",
	Extensions: []string{".parquet", ".parq", ".pq"},
	Footer:     true,
	Sniff:      sniff,
	Open:       open,
}

// A file is laid out so:
//
//	"PAR1"
//	row groups, each with a chunk of pages for every leaf column
//	footer: a FileMetaData in Thrift's compact protocol
//	the footer's length, a little-endian uint32
//	"PAR1", or "PARE" at both ends if the footer is encrypted
const (
	magic, encryptedMagic = "PAR1", "PARE"
	trailerSize           = 8

	maxFooterSize = 256 << 20
)

func sniff(ctx context.Context, in formats.Input, head []byte) formats.Match {
	if !bytes.HasPrefix(head, []byte(magic)) && !bytes.HasPrefix(head, []byte(encryptedMagic)) {
		return formats.No
	}
	if end, err := source.Read(ctx, in.File, in.File.Size()-4, 4); err == nil && bytes.HasPrefix(head, end) {
		return formats.Sure
	}
	// Text may begin with these letters too, but no page header is text.
	if filekind.Of(head) == "txt" {
		return formats.IfNamed
	}
	return formats.Likely
}

type file struct {
	*resources.Runtime
	src     source.Source
	base    string // its name in its directory
	schema  *schema
	groups  []rowGroup
	classes map[string][]string
	// compressesAll is set for a writer that marked compressed pages as not compressed (ARROW-10353).
	compressesAll bool
}

type rowGroup struct {
	firstRow, rows int64
	chunks         []*chunk // one for each leaf
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	f := &file{Runtime: env.Runtime, src: in.File, base: in.Base}
	at, size, err := locateFooter(ctx, f.src)
	if err != nil {
		return nil, err
	}
	var count int64
	err = source.View(ctx, f.src, at, size, func(footer []byte) (err error) {
		count, err = f.parseFooter(footer)
		return f.explain(err, at, "footer")
	})
	if err != nil {
		return nil, err
	}
	if hasNoPages := at == int64(len(magic)); hasNoPages && count > 0 && len(f.schema.leaves) > 0 {
		return nil, source.Unsupportedf(f.src, "it is a summary of other Parquet files, as _metadata is, and holds no rows; mount those files instead")
	}
	features := make([]formats.Feature, len(f.schema.columns))
	for i, column := range f.schema.columns {
		features[i] = formats.Feature{Name: column.name, Cell: column.emptyCell()}
	}
	records := &formats.Records{Source: f.src, Count: count, Schema: features, Classes: f.classes}
	records.Record = func(_ context.Context, row int64) (*formats.Record, error) {
		return &formats.Record{
			Features: features,
			Load: func(ctx context.Context, i int) (formats.Cell, error) {
				return f.cell(ctx, part{column: f.schema.columns[i]}, row)
			},
			LoadPart: func(ctx context.Context, i int, keep func(string, bool) bool) (formats.Cell, error) {
				return f.cell(ctx, partOf(f.schema.columns[i], keep), row)
			},
		}, nil
	}
	return records, nil
}

func locateFooter(ctx context.Context, src source.Source) (at, size int64, err error) {
	end := max(src.Size()-trailerSize, int64(len(magic)))
	trailer, err := source.Read(ctx, src, end, trailerSize)
	switch {
	case err != nil:
		return 0, 0, err
	case string(trailer[4:]) == encryptedMagic:
		return 0, 0, source.Unsupportedf(src, "it is encrypted; write a plain copy with the key")
	case string(trailer[4:]) != magic:
		return 0, 0, lacksFooter(ctx, src, end)
	}
	size = int64(binary.LittleEndian.Uint32(trailer))
	switch {
	case size > end-int64(len(magic)):
		return 0, 0, source.Damagedf(src, end, "a footer of %d bytes does not fit the file", size)
	case size > maxFooterSize:
		return 0, 0, source.Unsupportedf(src, "its footer of %d bytes is past the limit of %d; write it with larger row groups", size, maxFooterSize)
	}
	return end - size, size, nil
}

func lacksFooter(ctx context.Context, src source.Source, end int64) error {
	head, err := source.Read(ctx, src, 0, int64(len(magic)))
	switch {
	case err != nil:
		return err
	case string(head) != magic && string(head) != encryptedMagic:
		return source.Unsupportedf(src, "it neither begins nor ends as a Parquet file does; leave out --format")
	}
	return source.Damagedf(src, end, "it has no Parquet footer, so it is cut short or still being written; fetch or copy it again")
}

// parseFooter returns the count of rows.
func (f *file) parseFooter(footer []byte) (count int64, err error) {
	meta, err := parseMetadata(footer)
	if err != nil {
		return 0, err
	}
	if f.schema, err = newSchema(meta.schema); err != nil {
		return 0, err
	}
	f.classes = huggingface.Classes(meta.features)
	f.compressesAll = strings.HasPrefix(meta.createdBy, "parquet-cpp version 1.")
	for i, group := range meta.groups {
		if group.rows < 0 || group.rows > math.MaxInt64-count || len(group.chunks) != len(f.schema.leaves) {
			return 0, fmt.Errorf("row group %d has %d rows and %d columns, and the schema %d columns", i, group.rows, len(group.chunks), len(f.schema.leaves))
		}
		chunks := make([]*chunk, len(group.chunks))
		for c, meta := range group.chunks {
			chunks[c] = &chunk{chunkMeta: meta, file: f, leaf: f.schema.leaves[c], rows: group.rows, owner: cache.NewOwner()}
		}
		f.groups = append(f.groups, rowGroup{firstRow: count, rows: group.rows, chunks: chunks})
		count += group.rows
	}
	// Some writers leave the total at zero.
	if meta.rows != count && meta.rows != 0 {
		return 0, fmt.Errorf("it counts %d rows, and its row groups %d", meta.rows, count)
	}
	return count, nil
}

// explain gives a parser's error its place, and makes it damage unless it is a refusal.
func (f *file) explain(err error, at int64, what string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fault.ErrUnsupported):
		return source.Unsupportedf(f.src, "%s: %w", what, err)
	}
	return source.Damagedf(f.src, at, "%s: %w; fetch or copy the file again", what, err)
}

// cell reads one top-level column of a row, or a part of it.
func (f *file) cell(ctx context.Context, p part, row int64) (formats.Cell, error) {
	column := p.column
	group := f.groups[sort.Search(len(f.groups), func(i int) bool { return f.groups[i].firstRow+f.groups[i].rows > row })]
	a := assembler{runs: make([]run, column.endLeaf-column.firstLeaf), firstLeaf: column.firstLeaf}
	for i := range a.runs {
		c := group.chunks[p.leafAt(i)]
		if err := c.read(ctx, &a.runs[i], row-group.firstRow); err != nil {
			return nil, err
		}
		if c.physical == int96Type {
			unit, err := c.leaf.int96Unit.Get(ctx, func(ctx context.Context) (int, error) { return f.findInt96Unit(ctx, p.leafAt(i)) })
			if err == nil {
				err = c.explain(a.runs[i].countTimes(unit), c.start())
			}
			if err != nil {
				return nil, err
			}
		}
	}
	cell, err := a.row(column)
	if err != nil {
		return nil, f.explain(err, group.chunks[p.leafAt(0)].start(), fmt.Sprintf("row %d of column %q", row, column.name))
	}
	return cell, nil
}
