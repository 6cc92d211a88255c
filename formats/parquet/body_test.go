package parquet

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// onePage is a file of one required column, whose rows are all in one Snappy page.
func onePage(physical, rows int, values []byte) *counted {
	const snappyCodec = 1
	stored := snappy.Encode(nil, values)
	header := message{1: dataPage, 2: len(values), 3: len(stored), 5: message{1: rows, 2: plain}}
	chunk := message{3: message{1: physical, 4: snappyCodec, 5: rows, 9: len(magic)}}
	schema := []message{{4: "root", 5: 1}, {1: physical, 4: "a"}}
	file := withFooter(append(header.appendTo([]byte(magic)), stored...), message{2: schema, 3: rows, 4: []message{{1: []message{chunk}, 3: rows}}})
	return &counted{Source: source.Bytes("a", file)}
}

func TestAPageLargerThanTheCacheIsDecodedOnce(t *testing.T) {
	const pageSize = 4 << 20
	for name, c := range map[string]struct {
		physical, size int
		content        func(formats.Cell) source.Source
	}{
		"photos":  {byteArrayType, 64 << 10, func(cell formats.Cell) source.Source { return cell.(*formats.Blob).Data }},
		"numbers": {int64Type, 8, func(cell formats.Cell) source.Source { return cell.(*formats.Numbers).Data }},
	} {
		rows := pageSize / c.size
		value := func(row int) []byte {
			return bytes.Repeat(binary.LittleEndian.AppendUint64(nil, uint64(row)), c.size/8)
		}
		var values []byte
		for row := range rows {
			if c.physical == byteArrayType {
				values = binary.LittleEndian.AppendUint32(values, uint32(c.size))
			}
			values = append(values, value(row)...)
		}
		src, env := onePage(c.physical, rows, values), &formats.Env{Runtime: resources.New(resources.Options{CacheSize: 1 << 20, SpillDir: t.TempDir()})}
		t.Cleanup(env.Close)
		ds, err := open(t.Context(), env, formats.Input{Place: source.Place{File: src}})
		if err != nil {
			t.Fatal(err)
		}
		readsForFirst := 0
		for row := 0; row < rows; row += rows / 64 {
			record, _ := ds.(*formats.Records).Record(t.Context(), int64(row))
			cell, err := record.Load(t.Context(), 0)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := source.ReadAll(t.Context(), c.content(cell), pageSize); err != nil || !bytes.Equal(got, value(row)) {
				t.Fatalf("%s: row %d is wrong: %v", name, row, err)
			}
			if row == 0 {
				readsForFirst = src.reads
			}
		}
		if src.reads != readsForFirst {
			t.Errorf("%s: the other rows took %d more reads of the file", name, src.reads-readsForFirst)
		}
	}
}
