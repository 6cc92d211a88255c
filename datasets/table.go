package datasets

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/csv"
	"github.com/arrayfs/arrayfs/formats/jsonl"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// maxTextTable bounds a CSV or JSON Lines table, which is held in memory.
const maxTextTable = 2 << 30

// OpenTable opens the file that --join names: any one file of records, or else
// CSV or JSON Lines under any name.
func (o *Opener) OpenTable(ctx context.Context, location string) (*formats.Records, error) {
	place, err := o.Env.Store.Locate(ctx, location)
	if err != nil {
		return nil, err
	} else if place.File == nil {
		return nil, fault.Usagef("%s is a directory, and a table is one file", place.Name())
	}
	var ds formats.Dataset
	if !o.isTextTable(place) {
		ds, err = o.Env.Open(ctx, formats.Input{Place: place}, "")
	}
	if o.isTextTable(place) || errors.Is(err, formats.ErrUnknown) {
		ds, err = o.openTextTable(ctx, place)
	}
	if err != nil {
		return nil, err
	}
	records, ok := ds.(*formats.Records)
	if !ok {
		return nil, fault.Usagef("%s is of the format %s, and a table is CSV, JSON Lines or Parquet; save a spreadsheet as CSV", place.Name(), ds.Describe().Format)
	}
	records.Origin = records.Origin.With(place.Origin())
	return records, nil
}

// isTextTable reports whether a file is named as CSV or JSON Lines.
func (o *Opener) isTextTable(place source.Place) bool {
	_, stem, _ := stream.ByExtension(place.Base)
	return place.File != nil && slices.ContainsFunc(o.Env.Formats, func(f *formats.Format) bool { return f.Text && f.Claims(stem) })
}

// withoutTextTables leaves out the tables of text, unless there is nothing else.
func (o *Opener) withoutTextTables(places []source.Place) []source.Place {
	if others := slices.DeleteFunc(slices.Clone(places), o.isTextTable); len(others) > 0 {
		return others
	}
	return places
}

func (o *Opener) openTextTable(ctx context.Context, place source.Place) (formats.Dataset, error) {
	var in io.Reader = source.NewReader(ctx, place.File)
	if codec, _, ok := stream.ByExtension(place.Base); ok {
		in = stream.NewReader(codec, in)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxTextTable+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxTextTable:
		return nil, source.Unsupportedf(place.File, "it is past the limit of %d bytes for a table of text; save it as Parquet", maxTextTable)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, fault.Usagef("%s is not text in UTF-8; save it as \"CSV UTF-8\"", place.Name())
	case bytes.IndexByte(text, '\n') < 0: // Excel's "CSV (Macintosh)" ends a line with CR.
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	format := csv.Trimmed
	if start := bytes.TrimSpace(text); bytes.HasPrefix(start, []byte("{")) {
		format = jsonl.Format
	} else if bytes.HasPrefix(start, []byte("[")) && bytes.HasSuffix(start, []byte("]")) {
		return nil, fault.Usagef("%s is one JSON list, and JSON Lines has an object on each line; jq -c '.[]' converts it", place.Name())
	}
	place.File = source.Bytes(place.Name(), text)
	return format.Open(ctx, o.Env, formats.Input{Place: place})
}
