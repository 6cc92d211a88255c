package disk

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

// A fractalHeap holds the links or attributes of an object that has many. Its
// space is a table of blocks, width to a row, whose size doubles with each row
// after the second. A block larger than maxDirect is such a table itself.
type fractalHeap struct {
	file *File
	err  error

	checksummed              bool
	hugeTree, root           int64
	rootRows                 int // 0 where the root is a direct block
	width, first, maxDirect  int64
	positionSize, lengthSize int // of an ID's fields
}

// The header, after "FRHP" and its version:
//
//	2       length of an ID
//	2       length of the filters
//	1       flags: bit 1, direct blocks have checksums
//	4       size of the largest managed object
//	L, O    next huge ID, and the B-tree of huge objects
//	9L+O    statistics
//	2       width
//	L, L    sizes of the first and of the largest direct block
//	2, 2    bits of a position, and first number of rows
//	O, 2    root block, and its rows
func (f *File) fractalHeap(ctx context.Context, address int64) *fractalHeap {
	const what = "fractal heap"
	if r := f.read(ctx, what, address, 9); r.seek(7).uint16() != 0 {
		r.seek(0).signature("FRHP")
		r.refusef("is compressed; rewrite the file with h5repack")
		return &fractalHeap{file: f, err: r.err}
	}
	r := f.block(ctx, what, "FRHP", address, int64(17+12*f.lengthSize+3*f.offsetSize))
	r.skip(4)
	h := &fractalHeap{file: f, checksummed: r.byte()&2 != 0}
	maxManaged := r.number(4)
	r.skip(f.lengthSize)
	h.hugeTree = r.address()
	r.skip(9*f.lengthSize + f.offsetSize)
	h.width, h.first, h.maxDirect = r.number(2), r.length(), r.length()
	h.positionSize = (r.uint16() + 7) / 8
	h.lengthSize = min((log2(h.maxDirect)+7)/8, widthOf(maxManaged))
	r.skip(2)
	h.root, h.rootRows = r.address(), r.uint16()
	if !isPowerOfTwo(h.width) || !isPowerOfTwo(h.first) || h.first > h.maxDirect || h.maxDirect > maxBlock || h.positionSize > 8 {
		r.failf("has an impossible table of blocks")
	}
	h.err = r.err
	return h
}

// get returns a reader of the object that id names. Bits 4 and 5 of an ID's
// first byte say where that is.
func (h *fractalHeap) get(ctx context.Context, what string, id *reader) *reader {
	const managed, huge, tiny = 0, 1, 2
	id.fail(h.err)
	switch first := id.byte(); {
	case id.err != nil:
	case first>>4 == managed:
		if position, size := id.number(h.positionSize), id.number(h.lengthSize); id.err == nil {
			return h.locate(ctx, position).part(what, int(size))
		}
	case first>>4 == huge:
		return h.huge(ctx, what, id)
	case first>>4 == tiny:
		return id.part(what, first&0xf+1)
	default:
		id.failf("holds an unknown kind of heap ID")
	}
	return id
}

// locate returns a reader at a position of the heap's space. An indirect block
// is "FHIB", a version, the heap's address, its position, and its blocks' addresses.
func (h *fractalHeap) locate(ctx context.Context, position int64) *reader {
	f := h.file
	prefix := f.offsetSize + h.positionSize
	address, size := h.root, h.first
	for rows := h.rootRows; rows > 0; {
		r := f.block(ctx, "fractal heap table", "FHIB", address, int64(prefix+rows*int(h.width)*f.offsetSize))
		row := log2(position/(h.width*h.first)) + 1
		if row >= rows {
			r.failf("does not reach position %d", position)
		}
		size = h.first << max(row-1, 0)
		position %= h.width * size
		r.skip(prefix + int(int64(row)*h.width+position/size)*f.offsetSize)
		if address = r.address(); r.err != nil {
			return r
		}
		if position %= size; size <= h.maxDirect {
			break
		}
		rows = log2(size) - log2(h.first*h.width) + 1
	}
	return f.cached(ctx, "fractal heap block", address, size, h.checkDirect).seek(int(position))
}

// A direct block begins as an indirect one, with "FHDB". The checksum that may
// follow covers the whole block, with zeros in its own place.
func (h *fractalHeap) checkDirect(r *reader) {
	r.signature("FHDB")
	r.skip(1 + h.file.offsetSize + h.positionSize)
	if !h.checksummed {
		return
	}
	if field := r.bytes(checksumSize); field != nil {
		want := binary.LittleEndian.Uint32(field)
		if clear(field); codec.Lookup3(r.data) != want {
			r.failf("fails its checksum")
		}
	}
}

// huge finds an object that lies outside the heap's space. The ID holds its
// address and length if they fit, and else the key of a record that does.
func (h *fractalHeap) huge(ctx context.Context, what string, id *reader) *reader {
	f, record := h.file, id
	if extent := f.offsetSize + f.lengthSize; id.left() < extent {
		key := id.number(min(id.left(), 8))
		var err error
		record, err = f.btree2(ctx, h.hugeTree).find(ctx, func(r *reader) int {
			return cmp.Compare(r.seek(extent).length(), key)
		})
		if id.fail(err); record == nil {
			id.failf("names a missing object of its heap")
			return id
		}
	}
	if address, size := record.address(), record.length(); record.err == nil {
		return f.read(ctx, what, address, size)
	}
	return record
}
