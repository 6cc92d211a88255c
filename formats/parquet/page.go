package parquet

import (
	"bytes"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxPageSize is the most that a page's header can state.
	maxPageSize = 1<<31 - 1
	// maxPageValues bounds the values of a page, nulls included.
	maxPageValues = 1 << 26
	// pageCost is about what a decoded page holds beside its levels and values.
	pageCost = 512
)

var errPageTooLarge = fault.Unsupportedf("it is past the limit of %d bytes or %d values; write the file with smaller pages", maxPageSize, maxPageValues)

// A page is decoded from these parts, of which a dictionary has only the last:
//
//	repetition levels   runs; absent where the leaf is in no list
//	definition levels   runs; absent where the leaf is never null
//	values
//
// Version 1 puts a uint32 length before each set of runs and compresses all.
// Version 2 has the lengths in its header and compresses only the values.
type page struct {
	// entries counts values and nulls.
	entries int
	// rep and def have a level for each entry, or are nil where all are the only one possible.
	rep, def []uint8
	// starts has the rows that start here. It is nil where each value is a row.
	starts []cursor
	values
	// lent, unless nil, has the values in place of data: a part of the file, or of a body in the cache.
	lent source.Source
	// damage, unless nil, is why the page cannot be decoded, and stands for all the above.
	damage error
}

// A cursor is an entry of a page, and how many values come before it.
type cursor struct{ entry, value int32 }

func (p *page) rows() int64 {
	if p.rep == nil {
		return int64(p.entries)
	}
	return int64(len(p.starts))
}

// start returns where a row starts, or for the one after the last, the page's end.
func (p *page) start(row int64) cursor {
	switch {
	case row == p.rows():
		return cursor{int32(p.entries), int32(p.count)}
	case p.starts == nil:
		return cursor{int32(row), int32(row)}
	}
	return p.starts[row]
}

// view calls use with a range of the values.
func (p *page) view(ctx context.Context, start, size int64, use func(data []byte) error) error {
	if p.lent == nil {
		return use(p.data[start:][:size])
	}
	return source.View(ctx, p.lent, start, size, use)
}

// decodePage also returns about how much memory the page holds. It keeps
// plainBody only if there is no home, a source in which to find it again.
func decodePage(l *leaf, h pageHeader, version2Levels, plainBody []byte, home source.Source) (_ *page, cost int64, err error) {
	p := &page{entries: int(h.count)}
	body := &reader{data: version2Levels}
	if h.kind == dataPageV2 {
		p.rep = levels(body, uint64(h.repSize), l.maxRep, p.entries)
		p.def = levels(body, uint64(h.defSize), l.maxDef, p.entries)
	}
	if body.err == nil {
		body.data = plainBody
	}
	if h.kind == dataPage {
		p.rep = prefixedLevels(body, h.repEncoding, l.maxRep, p.entries)
		p.def = prefixedLevels(body, h.defEncoding, l.maxDef, p.entries)
	}
	if body.err != nil {
		return nil, 0, fmt.Errorf("its levels: %w", body.err)
	}
	if h.kind == dictionaryPage {
		h.encoding = plain
	}
	if p.values, err = decodeValues(l, h.encoding, body.data, p.findRows(l.maxDef)); err != nil {
		return nil, 0, fmt.Errorf("its values: %w", err)
	}
	held := cap(p.data)
	switch {
	case p.inPlace && home == nil:
		held = len(plainBody)
	case p.inPlace && p.spans != nil:
		p.lent, p.data, held = source.Section(home, int64(len(plainBody)-len(p.data)), int64(len(p.data))), nil, 0
	case p.inPlace && len(p.data) > min(maxHeld, p.count*minLent):
		p.lent, p.data, held = source.Section(home, int64(len(plainBody)-len(body.data)), int64(len(p.data))), nil, 0
	case p.inPlace:
		p.data = bytes.Clone(p.data)
		held = len(p.data)
	}
	return p, int64(pageCost + held + cap(p.rep) + cap(p.def) + 8*(cap(p.starts)+cap(p.spans)) + 4*cap(p.indexes)), nil
}

func prefixedLevels(body *reader, encoding int64, most uint8, count int) []uint8 {
	if most == 0 {
		return nil
	}
	if encoding != runLength {
		body.fail(fault.Unsupportedf("encoding %d is obsolete or unknown; write the file again with a recent library", encoding))
	}
	return levels(body, body.word(4), most, count)
}

// levels reads count levels of up to most from the next size bytes.
func levels(body *reader, size uint64, most uint8, count int) []uint8 {
	runs := &reader{data: body.take(size)}
	if most == 0 || count == 0 || body.err != nil {
		return nil
	}
	decoded := hybrid[uint8](runs, uint64(bits.Len8(most)), count)
	if runs.err != nil {
		body.fail(runs.err)
	} else if slices.Max(decoded) > most {
		body.fail(errMalformed)
	}
	return decoded
}

// findRows sets starts, and returns how many entries are values.
func (p *page) findRows(maxDef uint8) int {
	count := p.entries
	if p.def != nil {
		count = bytes.Count(p.def, []byte{maxDef})
	}
	if p.rep == nil && count == p.entries {
		return count
	}
	p.starts = []cursor{}
	var value int32
	for entry, def := range p.def {
		if p.rep == nil || p.rep[entry] == 0 {
			p.starts = append(p.starts, cursor{int32(entry), value})
		}
		if def == maxDef {
			value++
		}
	}
	return count
}
