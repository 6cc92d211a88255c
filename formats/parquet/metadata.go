package parquet

import (
	"github.com/arrayfs/arrayfs/formats/internal/huggingface"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// The structs of parquet.thrift, as far as reading needs them. The numbers in
// the cases below are their field ids.

// Physical types.
const (
	booleanType = iota
	int32Type
	int64Type
	int96Type
	floatType
	doubleType
	byteArrayType
	fixedType
)

// Repetitions.
const optional, repeated = 1, 2

// Logical types, by their id in the LogicalType union.
const (
	stringLogical    = 1
	mapLogical       = 2
	listLogical      = 3
	enumLogical      = 4
	decimalLogical   = 5
	dateLogical      = 6
	timeLogical      = 7
	timestampLogical = 8
	integerLogical   = 10
	nullLogical      = 11
	jsonLogical      = 12
	float16Logical   = 15
)

// maxEntries bounds the columns, the row groups and the column chunks of a file.
const maxEntries = 1 << 21

var errTooManyEntries = fault.Unsupportedf("its columns, row groups or column chunks are past the limit of %d; write it with larger row groups", maxEntries)

type metadata struct {
	schema    []element
	rows      int64
	groups    []groupMeta
	createdBy string
	// features is the JSON in which Hugging Face describes the columns, or empty.
	features string
}

type groupMeta struct {
	rows   int64
	chunks []chunkMeta
}

type chunkMeta struct {
	physical, codec, values int64
	dataAt, dictionaryAt    int64
	indexAt, indexSize      int64
	isSecret                bool
	// path names the file that holds the pages. It is usually empty for this one.
	path string
}

// An element is a SchemaElement.
type element struct {
	name                                   string
	physical, length, repetition, children int64
	isLeaf                                 bool
	logical
}

type logical struct {
	id       int64
	scale    int64  // of a decimal
	unit     string // of a time
	bits     int64  // of an integer
	unsigned bool
}

// converted gives the logical type of each older ConvertedType that has one.
var converted = map[int64]logical{
	0: {id: stringLogical}, 4: {id: enumLogical}, 19: {id: jsonLogical},
	1: {id: mapLogical}, 2: {id: mapLogical}, 3: {id: listLogical}, 5: {id: decimalLogical}, 6: {id: dateLogical},
	7: {id: timeLogical, unit: "[ms]"}, 8: {id: timeLogical, unit: "[us]"},
	9: {id: timestampLogical, unit: "[ms]"}, 10: {id: timestampLogical, unit: "[us]"},
	11: {id: integerLogical, bits: 8, unsigned: true}, 12: {id: integerLogical, bits: 16, unsigned: true},
	13: {id: integerLogical, bits: 32, unsigned: true}, 14: {id: integerLogical, bits: 64, unsigned: true},
	15: {id: integerLogical, bits: 8}, 16: {id: integerLogical, bits: 16},
	17: {id: integerLogical, bits: 32}, 18: {id: integerLogical, bits: 64},
}

var timeUnits = map[int64]string{1: "[ms]", 2: "[us]", 3: "[ns]"}

func parseMetadata(footer []byte) (m metadata, err error) {
	t, chunks := newThrift(footer), 0
	for id := range t.fields() {
		switch id {
		case 2:
			for range t.items {
				m.schema = append(m.schema, parseElement(t))
				checkEntries(t, len(m.schema))
			}
		case 3:
			m.rows = t.int()
		case 4:
			for range t.items {
				group := parseGroup(t)
				m.groups, chunks = append(m.groups, group), chunks+len(group.chunks)
				checkEntries(t, max(len(m.groups), chunks))
			}
		case 5:
			for range t.items {
				if key, text := parseKeyValue(t); key == huggingface.Key {
					m.features = text
				}
			}
		case 6:
			m.createdBy = t.string()
		}
	}
	return m, t.err
}

func parseKeyValue(t *thrift) (key, text string) {
	for id := range t.fields() {
		switch id {
		case 1:
			key = t.string()
		case 2:
			text = t.string()
		}
	}
	return key, text
}

func checkEntries(t *thrift, count int) {
	if count > maxEntries {
		t.fail(errTooManyEntries)
	}
}

func parseElement(t *thrift) (e element) {
	var older logical
	var olderScale int64
	for id := range t.fields() {
		switch id {
		case 1:
			e.physical, e.isLeaf = t.int(), true
		case 2:
			e.length = t.int()
		case 3:
			e.repetition = t.int()
		case 4:
			e.name = t.string()
		case 5:
			e.children = t.int()
		case 6:
			older = converted[t.int()]
		case 7:
			olderScale = t.int()
		case 10:
			e.logical = parseLogical(t)
		}
	}
	if e.id == 0 {
		e.logical = older
		e.scale = olderScale
	}
	e.isLeaf = e.isLeaf && e.children == 0
	return e
}

func parseLogical(t *thrift) (l logical) {
	for l.id = range t.fields() {
		for id := range t.fields() {
			switch {
			case l.id == decimalLogical && id == 1:
				l.scale = t.int()
			case l.id == integerLogical && id == 1:
				l.bits = t.int()
			case l.id == integerLogical && id == 2:
				l.unsigned = !t.bool()
			case (l.id == timeLogical || l.id == timestampLogical) && id == 2:
				for unit := range t.fields() {
					l.unit = timeUnits[unit]
				}
			}
		}
	}
	return l
}

func parseGroup(t *thrift) (g groupMeta) {
	for id := range t.fields() {
		switch id {
		case 1:
			for range t.items {
				g.chunks = append(g.chunks, parseChunk(t))
				checkEntries(t, len(g.chunks))
			}
		case 3:
			g.rows = t.int()
		}
	}
	return g
}

func parseChunk(t *thrift) (c chunkMeta) {
	for id := range t.fields() {
		switch id {
		case 1:
			c.path = t.string()
		case 3:
			c.parseColumn(t)
		case 4:
			c.indexAt = t.int()
		case 5:
			c.indexSize = t.int()
		case 8:
			c.isSecret = true
		}
	}
	return c
}

func (c *chunkMeta) parseColumn(t *thrift) {
	for id := range t.fields() {
		switch id {
		case 1:
			c.physical = t.int()
		case 4:
			c.codec = t.int()
		case 5:
			c.values = t.int()
		case 9:
			c.dataAt = t.int()
		case 11:
			c.dictionaryAt = t.int()
		}
	}
}

// A location is a PageLocation: where a data page's header is, and the first
// row that starts in it.
type location struct{ at, firstRow int64 }

func parseOffsetIndex(data []byte) (pages []location, err error) {
	t := newThrift(data)
	for id := range t.fields() {
		if id != 1 {
			continue
		}
		for range t.items {
			var page location
			for id := range t.fields() {
				switch id {
				case 1:
					page.at = t.int()
				case 3:
					page.firstRow = t.int()
				}
			}
			pages = append(pages, page)
		}
	}
	return pages, t.err
}

// Page types.
const dataPage, dictionaryPage, dataPageV2 = 0, 2, 3

// A pageHeader is a PageHeader together with the header of its type of page.
type pageHeader struct {
	kind, plainSize, storedSize int64
	crc                         uint32
	hasCRC                      bool
	count, encoding             int64
	// Version 1 gives the encodings of the levels, and version 2 their lengths.
	defEncoding, repEncoding int64
	defSize, repSize         int64
	isUncompressed           bool
	// size is the length of the header itself.
	size int64
}

func parsePageHeader(data []byte) (h pageHeader, err error) {
	t := newThrift(data)
	for id := range t.fields() {
		switch id {
		case 1:
			h.kind = t.int()
		case 2:
			h.plainSize = t.int()
		case 3:
			h.storedSize = t.int()
		case 4:
			h.crc, h.hasCRC = uint32(t.int()), true
		case 5, 7:
			h.parseV1(t, id == 5)
		case 8:
			h.parseV2(t)
		}
	}
	h.size = int64(len(data) - len(t.data))
	return h, t.err
}

// parseV1 reads a DataPageHeader or a DictionaryPageHeader, which begin alike.
func (h *pageHeader) parseV1(t *thrift, isData bool) {
	for id := range t.fields() {
		switch {
		case id == 1:
			h.count = t.int()
		case id == 2:
			h.encoding = t.int()
		case id == 3 && isData:
			h.defEncoding = t.int()
		case id == 4 && isData:
			h.repEncoding = t.int()
		}
	}
}

func (h *pageHeader) parseV2(t *thrift) {
	for id := range t.fields() {
		switch id {
		case 1:
			h.count = t.int()
		case 4:
			h.encoding = t.int()
		case 5:
			h.defSize = t.int()
		case 6:
			h.repSize = t.int()
		case 7:
			h.isUncompressed = !t.bool()
		}
	}
}
