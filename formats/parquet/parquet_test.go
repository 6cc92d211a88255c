package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// A message is a Thrift struct, for files that pyarrow will not write. Its
// values are ints, bools, strings, messages and lists of messages.
type message map[int]any

func (m message) appendTo(dst []byte) []byte {
	for _, id := range slices.Sorted(maps.Keys(m)) {
		head := func(kind byte) []byte { return binary.AppendVarint(append(dst, kind), int64(id)) }
		switch v := m[id].(type) {
		case int:
			dst = binary.AppendVarint(head(thriftI64), int64(v))
		case bool:
			dst = head(map[bool]byte{true: thriftTrue, false: thriftFalse}[v])
		case string:
			dst = append(binary.AppendUvarint(head(thriftBinary), uint64(len(v))), v...)
		case message:
			dst = v.appendTo(head(thriftStruct))
		case []message:
			dst = binary.AppendUvarint(append(head(thriftList), 0xf0|thriftStruct), uint64(len(v)))
			for _, item := range v {
				dst = item.appendTo(dst)
			}
		}
	}
	return append(dst, 0)
}

// An entry is levels and, where it is not negative, a value.
type entry struct{ rep, def, value int }

// listFile has one leaf of int32, at the end of schema, in version 1 pages.
func listFile(schema []message, rows int, pages ...[]entry) []byte {
	return indexedFile(schema, rows, nil, pages...)
}

// indexedFile adds an offset index that gives each page's first row, unless firstRows is nil.
func indexedFile(schema []message, rows int, firstRows []int, pages ...[]entry) []byte {
	file, total := []byte(magic), 0
	var locations []message
	for i, page := range pages {
		if firstRows != nil {
			locations = append(locations, message{1: len(file), 3: firstRows[i]})
		}
		var rep, def, values []byte
		for _, e := range page {
			rep, def = append(rep, 2, byte(e.rep)), append(def, 2, byte(e.def))
			if e.value >= 0 {
				values = binary.LittleEndian.AppendUint32(values, uint32(e.value))
			}
		}
		length := binary.LittleEndian.AppendUint32(nil, uint32(len(rep)))
		body := slices.Concat(length, rep, length, def, values)
		header := message{1: dataPage, 2: len(body), 3: len(body), 5: message{1: len(page), 2: plain, 3: runLength, 4: runLength}}
		file, total = append(header.appendTo(file), body...), total+len(page)
	}
	chunk := message{3: message{1: int32Type, 4: uncompressed, 5: total, 9: len(magic)}}
	if firstRows != nil {
		index := message{1: locations}.appendTo(nil)
		chunk[4], chunk[5] = len(file), len(index)
		file = append(file, index...)
	}
	schema = slices.Concat([]message{{4: "root", 5: 1}}, schema)
	return withFooter(file, message{2: schema, 3: rows, 4: []message{{1: []message{chunk}, 3: rows}}})
}

func withFooter(file []byte, metadata message) []byte {
	footer := metadata.appendTo(nil)
	return append(binary.LittleEndian.AppendUint32(append(file, footer...), uint32(len(footer))), magic...)
}

func load(ctx context.Context, src source.Source, row int64, name string) (formats.Cell, error) {
	ds, err := open(ctx, formattest.Env(), formats.Input{Place: source.Place{File: src}})
	if err != nil {
		return nil, err
	}
	record, _ := ds.(*formats.Records).Record(ctx, row)
	return record.Load(ctx, slices.IndexFunc(record.Features, func(f formats.Feature) bool { return f.Name == name }))
}

func show(ctx context.Context, cell formats.Cell) string {
	var parts []string
	switch c := cell.(type) {
	case *formats.Numbers:
		data, _ := source.Read(ctx, c.Data, 0, c.Data.Size())
		return strings.ReplaceAll(string(value.Append(nil, c.Type.Values(data, c.Shape))), ",", " ")
	case *formats.Struct:
		return fmt.Sprintf("{%s:%s}", c.Fields[0].Name, show(ctx, c.Fields[0].Cell))
	case *formats.List:
		for _, item := range c.Items {
			parts = append(parts, show(ctx, item))
		}
	}
	return fmt.Sprint(parts)
}

var bareList = []message{{1: int32Type, 3: repeated, 4: "a"}}

func TestARowMaySpanPages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 99), 0, 9), 1, 6).Draw(t, "rows")
		var entries []entry
		for _, row := range rows {
			if len(row) == 0 {
				entries = append(entries, entry{0, 0, -1})
			}
			for i, v := range row {
				entries = append(entries, entry{min(i, 1), 1, v})
			}
		}
		file := listFile(bareList, len(rows), slices.Collect(slices.Chunk(entries, rapid.IntRange(1, 7).Draw(t, "page")))...)
		for i, want := range rows {
			if got, err := load(t.Context(), source.Bytes("a", file), int64(i), "a"); err != nil || show(t.Context(), got) != fmt.Sprint(want) {
				t.Fatalf("row %d: got %s, %v", i, show(t.Context(), got), err)
			}
		}
	})
}

func TestAnOffsetIndexThatMiscountsIsNotFollowed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Most rows have one item, so most pages have as many rows as values.
		lengths := rapid.SliceOfN(rapid.SampledFrom([]int{1, 1, 1, 1, 2, 3}), 1, 20).Draw(t, "lengths")
		var pages [][]entry
		var want [][]int
		var byRow, byValue []int
		values := 0
		for pageRows := range slices.Chunk(lengths, rapid.IntRange(1, 5).Draw(t, "rows of a page")) {
			byRow, byValue = append(byRow, len(want)), append(byValue, values)
			var page []entry
			for _, length := range pageRows {
				var row []int
				for i := range length {
					page, row, values = append(page, entry{min(i, 1), 1, values}), append(row, values), values+1
				}
				want = append(want, row)
			}
			pages = append(pages, page)
		}
		oneWrong := slices.Clone(byRow)
		oneWrong[rapid.IntRange(0, len(pages)-1).Draw(t, "wrong page")]++
		for _, firstRows := range [][]int{byRow, byValue, oneWrong} {
			src := source.Bytes("a", indexedFile(bareList, len(want), firstRows, pages...))
			for i, row := range want {
				if got, err := load(t.Context(), src, int64(i), "a"); err != nil || show(t.Context(), got) != fmt.Sprint(row) {
					t.Fatalf("row %d with the index %v: got %s, %v", i, firstRows, show(t.Context(), got), err)
				}
			}
		}
	})
}

func TestAPageThatDeniesItsCompressionIsDecompressed(t *testing.T) {
	const snappy = 1
	for createdBy, test := range map[string]struct{ body, want string }{
		// A literal of four bytes and a copy of four: as long as the values are.
		"parquet-cpp version 1.5.1-SNAPSHOT": {"\x08\x0c\x07\x00\x00\x00\x01\x04", "7"},
		"another, with two sizes":            {"\x08\x1c\x07\x00\x00\x00\x07\x00\x00\x00", "7"},
		"another, which is right":            {"\x09\x00\x00\x00\x09\x00\x00\x00", "9"},
	} {
		header := message{1: dataPageV2, 2: 8, 3: len(test.body), 8: message{1: 2, 4: plain, 7: false}}
		file := append(header.appendTo([]byte(magic)), test.body...)
		chunk := message{3: message{1: int32Type, 4: snappy, 5: 2, 9: len(magic)}}
		schema := []message{{4: "root", 5: 1}, {1: int32Type, 4: "a"}}
		file = withFooter(file, message{2: schema, 3: 2, 4: []message{{1: []message{chunk}, 3: 2}}, 6: createdBy})
		if got, err := load(t.Context(), source.Bytes("a", file), 0, "a"); err != nil || show(t.Context(), got) != test.want {
			t.Errorf("%s: got %s, %v", createdBy, show(t.Context(), got), err)
		}
	}
}

// Spark adds the Julian epoch to its microseconds in 64 bits, which wraps for the last years that it has.
func TestAnINT96ThatSparkWrappedIsRead(t *testing.T) {
	const perDay = 86400e6
	want := int64(9089380393200000000) // in the year 290000
	julian := want + 2440588*perDay
	stored := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(julian%perDay*1000)), uint32(julian/perDay))
	if got, inRange := instantOf(stored).count(int96Units[1]); got != want || !inRange {
		t.Errorf("got %d, %v", got, inRange)
	}
}

func TestOldListsFollowTheRulesOfCompatibility(t *testing.T) {
	list, item := message{4: "a", 5: 1, 6: 3}, message{1: int32Type, 4: "x"}
	middle := func(name string) message { return message{3: repeated, 4: name, 5: 1} }
	for name, test := range map[string]struct {
		schema []message
		want   string
	}{
		"no middle group":    {[]message{list, {1: int32Type, 3: repeated, 4: "array"}}, "[1 2]"},
		"any middle name":    {[]message{list, middle("bag"), item}, "[1 2]"},
		"array is the item":  {[]message{list, middle("array"), item}, "[{x:1} {x:2}]"},
		"tuple is the item":  {[]message{list, middle("a_tuple"), item}, "[{x:1} {x:2}]"},
		"no annotation":      {[]message{middle("a"), item}, "[{x:1} {x:2}]"},
		"map with no values": {[]message{{4: "a", 5: 1, 6: 1}, middle("key_value"), item}, "[1 2]"},
	} {
		file := listFile(test.schema, 1, []entry{{0, 1, 1}, {1, 1, 2}})
		if got, err := load(t.Context(), source.Bytes("a", file), 0, "a"); err != nil || show(t.Context(), got) != test.want {
			t.Errorf("%s: got %s, %v", name, show(t.Context(), got), err)
		}
	}
}

func TestWhatCannotBeIsRefused(t *testing.T) {
	deep := append(slices.Repeat([]message{{4: "a", 5: 1}}, maxSchemaDepth), bareList...)
	for name, test := range map[string]struct {
		file []byte
		kind error
	}{
		"too few rows":            {listFile(bareList, 2, []entry{{0, 1, 1}, {1, 1, 2}}), fault.ErrDamaged},
		"too many rows":           {listFile(bareList, 1, []entry{{0, 1, 1}, {0, 1, 2}}), fault.ErrDamaged},
		"starts inside a row":     {listFile(bareList, 1, []entry{{1, 1, 1}}, []entry{{0, 1, 2}}), fault.ErrDamaged},
		"goes on an empty list":   {listFile(bareList, 1, []entry{{0, 0, -1}, {1, 1, 2}}), fault.ErrDamaged},
		"level past the greatest": {listFile(bareList, 1, []entry{{0, 2, 1}}), fault.ErrDamaged},
		"too few values":          {listFile(bareList, 1, []entry{{0, 1, -1}}), fault.ErrDamaged},
		"nested too deep":         {listFile(deep, 1), fault.ErrUnsupported},
	} {
		if got, err := load(t.Context(), source.Bytes("a", test.file), 0, "a"); !errors.Is(err, test.kind) {
			t.Errorf("%s: got %s, %v", name, show(t.Context(), got), err)
		}
	}
}

type counted struct {
	source.Source
	reads int
	// failing is the number of a read that fails, or 0.
	failing int
}

func (c *counted) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if c.reads++; c.reads == c.failing {
		return 0, fault.Transientf("the network is down")
	}
	return c.Source.ReadAt(ctx, p, off)
}

func TestAnOffsetIndexLeadsStraightToThePage(t *testing.T) {
	data := testenv.ReadTestdata(t, "parquet/zstd-index.parquet")
	src := &counted{Source: source.Bytes("a", data)}
	// Trailer, footer and index; then a header and a body for the page, which is also the
	// one that checks the index, and for its dictionary.
	if _, err := load(t.Context(), src, 99, "ids"); err != nil || src.reads != 7 {
		t.Errorf("got %v after %d reads", err, src.reads)
	}
}

func TestAPassingFailureIsNotKept(t *testing.T) {
	for name, column := range map[string]int{"zstd-index": 5, "snappy": 5, "int96-far": 0} {
		data := testenv.ReadTestdata(t, "parquet/"+name+".parquet")
		var want string
		for failing := 0; ; failing++ {
			src := &counted{Source: source.Bytes("a", data)}
			ds, err := open(t.Context(), formattest.Env(), formats.Input{Place: source.Place{File: src}})
			if err != nil {
				t.Fatal(err)
			}
			src.reads, src.failing = 0, failing
			record, _ := ds.(*formats.Records).Record(t.Context(), 0)
			if _, err := record.Load(t.Context(), column); failing > src.reads {
				break
			} else if failing > 0 && !fault.IsTransient(err) {
				t.Errorf("%s: read %d failed, and the error is %v", name, failing, err)
			}
			cell, err := record.Load(t.Context(), column)
			if failing == 0 {
				want = show(t.Context(), cell)
			}
			if err != nil || show(t.Context(), cell) != want {
				t.Errorf("%s: after read %d failed, got %s, %v; want %s", name, failing, show(t.Context(), cell), err, want)
			}
		}
	}
}

func FuzzFile(f *testing.F) { formattest.Fuzz(f, Format, "parquet/*.parquet") }
