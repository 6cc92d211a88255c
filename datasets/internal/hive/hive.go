// Package hive makes fields of folders such as year=2020, as pyarrow's
// partitioning="hive" reads them. Start at Infer.
package hive

import (
	"context"
	"encoding/binary"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	null = "__HIVE_DEFAULT_PARTITION__"
	// maxKeys bounds the fields that every part gains.
	maxKeys = 256
)

// IsPartition reports whether a folder's name is KEY=VALUE.
func IsPartition(name string) bool { return strings.Index(name, "=") > 0 }

// A Partitioning is the keys of a table, in the order in which they first come.
type Partitioning struct {
	keys []string
	// isText has the keys with a value that is no int32.
	isText map[string]bool
}

// Infer returns the partitioning that the paths of all a table's files show.
func Infer(paths []string) (*Partitioning, error) {
	p := &Partitioning{isText: map[string]bool{}}
	for _, file := range paths {
		for _, pair := range pairsOf(file) {
			isText, known := p.isText[pair.key]
			if !known {
				p.keys = append(p.keys, pair.key)
			}
			_, isNumber := parseInt32(pair.value)
			p.isText[pair.key] = isText || !isNumber && pair.value != null
		}
	}
	if len(p.keys) > maxKeys {
		return nil, fault.Unsupportedf("its partitions are past the limit of %d keys; name the parts with a glob", maxKeys)
	}
	return p, nil
}

type pair struct{ key, value string }

var escape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

func pairsOf(file string) (pairs []pair) {
	unescape := func(text string) string { // A % that begins no escape stays.
		return escape.ReplaceAllStringFunc(text, func(code string) string {
			c, _ := url.PathUnescape(code)
			return c
		})
	}
	for name := range strings.SplitSeq(path.Dir(file), "/") {
		if key, value, _ := strings.Cut(name, "="); IsPartition(name) {
			pairs = append(pairs, pair{unescape(key), unescape(value)})
		}
	}
	return pairs
}

// parseInt32 takes what Arrow's cast does: decimal with no plus sign, or the bits in hexadecimal.
func parseInt32(text string) (int32, bool) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		bits, err := strconv.ParseUint(digits, 16, 32)
		return int32(bits), err == nil && len(digits) <= 8
	}
	n, err := strconv.ParseInt(text, 10, 32)
	return int32(n), err == nil && text[0] != '+'
}

// cell returns a value as the type of its key.
func (p *Partitioning) cell(key, value string) formats.Cell {
	if p.isText[key] {
		return &formats.Blob{Data: source.Bytes(key, []byte(value)), Content: "txt"}
	}
	n, _ := parseInt32(value)
	return &formats.Numbers{Type: dtype.Int32, Data: source.Bytes(key, binary.LittleEndian.AppendUint32(nil, uint32(n)))}
}

// Add returns the records of a file with the fields that its path gives. A key that the
// path lacks is null, and one that the file stores too keeps its stored values and type.
func (p *Partitioning) Add(file string, part formats.Dataset) formats.Dataset {
	stored, ok := part.(*formats.Records)
	if !ok {
		return part
	}
	pairs := pairsOf(file)
	var kinds, fields []formats.Feature
	for _, key := range p.keys {
		if slices.ContainsFunc(stored.Schema, func(f formats.Feature) bool { return f.Name == key }) {
			continue
		}
		field := formats.Feature{Name: key}
		if i := slices.IndexFunc(pairs, func(pair pair) bool { return pair.key == key }); i >= 0 && pairs[i].value != null {
			field.Cell = p.cell(key, pairs[i].value)
		}
		kinds, fields = append(kinds, formats.Feature{Name: key, Cell: p.cell(key, "")}), append(fields, field)
	}
	records := *stored
	if stored.Schema != nil {
		records.Schema = slices.Concat(stored.Schema, kinds)
	}
	records.Record = func(ctx context.Context, i int64) (*formats.Record, error) {
		record, err := stored.Record(ctx, i)
		if err != nil {
			return nil, err
		}
		return extend(record, fields), nil
	}
	return &records
}

func extend(stored *formats.Record, fields []formats.Feature) *formats.Record {
	record, own := *stored, len(stored.Features)
	record.Features = slices.Concat(stored.Features, fields)
	if stored.Load != nil {
		record.Load = func(ctx context.Context, i int) (formats.Cell, error) {
			if i >= own {
				return fields[i-own].Cell, nil
			}
			return stored.Load(ctx, i)
		}
	}
	if stored.LoadPart != nil {
		record.LoadPart = func(ctx context.Context, i int, keep func(string, bool) bool) (formats.Cell, error) {
			if i >= own {
				return fields[i-own].Cell, nil
			}
			return stored.LoadPart(ctx, i, keep)
		}
	}
	return &record
}
