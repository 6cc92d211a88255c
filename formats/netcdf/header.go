package netcdf

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/dense"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The header, from Unidata's File Format Specifications. All is big-endian and padded
// to 4 bytes. A count has 4 bytes, and 8 in CDF-5; begin has 8, and 4 in CDF-1.
//
//	header     "CDF", version (1, 2 or 5), count of records, dimensions, attributes, variables
//	list       tag (4), or 0 if the list is empty; count; that many entries
//	name       count, bytes
//	dimension  name, length (a count; 0 for the record dimension)
//	attribute  name, type (4), count, values
//	variable   name, count, that many dimension numbers, attributes, type (4), vsize (a count), begin
const (
	dimensionTag, variableTag, attributeTag = 10, 11, 12

	maxHeader = 64 << 20
	maxRank   = 1024
	// streaming stands for a count of records that the writer did not know.
	streaming = -1
)

var types = [...]dtype.Type{
	1: dtype.Int8, 2: {Kind: dtype.Bytes, Size: 1}, 3: dtype.Int16, 4: dtype.Int32, 5: dtype.Float32, 6: dtype.Float64,
	7: dtype.Uint8, 8: dtype.Uint16, 9: dtype.Uint32, 10: dtype.Int64, 11: dtype.Uint64,
}

type header struct {
	records    int64
	dimensions []dimension
	attrs      value.Object
	variables  []variable
}

type dimension struct {
	name   string
	length int64
}

type variable struct {
	name       string
	dimensions []dimension
	attrs      value.Object
	item       dtype.Type
	begin      int64
	// size is that of all the items, or of those in one record. The stored vsize overflows.
	size int64
}

func (v *variable) inRecords() bool { return len(v.dimensions) > 0 && v.dimensions[0].length == 0 }

func padded(n int64) int64 { return (n + 3) &^ 3 }

// A parser reads the header in order. After its first error it gives zeros.
type parser struct {
	src                  source.Source
	in                   *bufio.Reader
	at                   int64
	countSize, beginSize int64
	err                  error
}

func readHeader(ctx context.Context, src source.Source) (*header, error) {
	p := &parser{src: src, in: bufio.NewReader(source.NewReader(ctx, src)), countSize: 4, beginSize: 8}
	switch magic := string(p.bytes(4)); {
	case p.err != nil:
		return nil, p.err
	case magic == classic:
		p.beginSize = 4
	case magic == cdf5:
		p.countSize = 8
	case magic != offset64:
		return nil, source.Unsupportedf(src, "it does not begin as a classic NetCDF file does; NetCDF-4 is the format hdf5")
	}
	h := &header{records: streaming}
	if records := p.word(p.countSize); records != math.MaxUint64>>(64-8*p.countSize) {
		h.records = p.checked(records)
	}
	p.list(dimensionTag, func() { h.dimensions = append(h.dimensions, dimension{p.name(), p.count()}) })
	h.attrs = p.attributes()
	p.list(variableTag, func() { h.variables = append(h.variables, p.variable(h.dimensions)) })
	for _, v := range h.variables {
		if v.begin < p.at {
			p.fail("the variable %.80q begins at %d, inside the header", v.name, v.begin)
		}
	}
	return h, p.err
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = source.Damagedf(p.src, p.at, format, args...)
	}
}

func (p *parser) bytes(n int64) []byte {
	if p.err == nil {
		p.err = source.CheckRange(p.src, p.at, padded(n))
	}
	if p.err == nil && p.at+n > maxHeader {
		p.err = source.Unsupportedf(p.src, "its header is longer than the limit of %d bytes", maxHeader)
	}
	if p.err != nil {
		return nil
	}
	b := make([]byte, padded(n))
	if _, err := io.ReadFull(p.in, b); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		p.fail("it ends inside its header; fetch or copy it again")
	} else {
		p.err = err
	}
	p.at += padded(n)
	return b[:n]
}

func (p *parser) word(size int64) uint64 { return dtype.Word(p.bytes(size), true) }

func (p *parser) checked(n uint64) int64 {
	if n >= dense.MaxBytes/8 {
		p.fail("its header holds the impossible length %d", n)
	}
	if p.err != nil {
		return 0
	}
	return int64(n)
}

func (p *parser) count() int64 { return p.checked(p.word(p.countSize)) }

func (p *parser) name() string {
	name := strings.TrimRight(string(p.bytes(p.count())), "\x00")
	if name == "" {
		p.fail("its header holds an empty name")
	}
	return name
}

func (p *parser) list(tag uint64, entry func()) {
	found, n := p.word(4), p.count()
	if found != tag && (found != 0 || n != 0) {
		p.fail("its header has the tag %d where a list of tag %d belongs", found, tag)
	}
	for ; n > 0 && p.err == nil; n-- {
		entry()
	}
}

func (p *parser) itemType() dtype.Type {
	code := p.word(4)
	if code == 0 || code >= uint64(len(types)) {
		p.fail("its header names the unknown type %d", code)
		return dtype.Uint8
	}
	return types[code].WithOrder(true)
}

// attributes are as netCDF4 gives them: text without NULs, and one number as a number.
func (p *parser) attributes() value.Object {
	attrs := value.Object{}
	p.list(attributeTag, func() {
		name, item, n := p.name(), p.itemType(), p.count()
		switch stored := p.bytes(n * int64(item.Size)); {
		case p.err != nil:
		case item.Kind == dtype.Bytes:
			attrs = attrs.With(name, value.Text(strings.ReplaceAll(string(stored), "\x00", "")))
		case n == 1:
			attrs = attrs.With(name, item.Value(stored))
		default:
			attrs = attrs.With(name, item.Values(stored, []int64{n}))
		}
	})
	return attrs
}

func (p *parser) variable(dimensions []dimension) variable {
	v, rank := variable{name: p.name()}, p.count()
	if rank > maxRank {
		p.fail("the variable %.80q has %d dimensions, where NetCDF allows %d", v.name, rank, maxRank)
	}
	var fixed []int64
	for axis := int64(0); axis < rank && p.err == nil; axis++ {
		number := p.count()
		if number >= int64(len(dimensions)) || axis > 0 && dimensions[number].length == 0 {
			p.fail("the variable %.80q cannot have dimension %d as its axis %d", v.name, number, axis)
			break
		}
		v.dimensions = append(v.dimensions, dimensions[number])
		fixed = append(fixed, max(dimensions[number].length, 1))
	}
	v.attrs, v.item = p.attributes(), p.itemType()
	p.word(p.countSize)
	if v.begin = p.checked(p.word(p.beginSize)); p.err == nil {
		v.size, p.err = dense.Size(p.src, v.item, fixed)
	}
	return v
}
