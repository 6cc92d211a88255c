package disk

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/filter"
)

// maxRank is HDF5's own limit on axes.
const maxRank = 32

// A Space is the shape of a dataset or an attribute.
type Space struct {
	Shape []int64
	// Null is set where there is no item at all. Shape is empty then, as for a scalar.
	Null bool

	maxShape []int64 // Undefined along an unlimited axis
}

// Unlimited reports whether an axis may grow without end.
func (s Space) Unlimited(axis int) bool { return s.maxShape[axis] == Undefined }

// A dataspace message:
//
//	1  version
//	1  rank
//	1  flags: bit 0, has maximum lengths
//	1  in version 2: 2 for a null space. Version 1 has 5 unused bytes
//	   the lengths, then the maximum lengths, L each
func readSpace(r *reader) (s Space) {
	version, rank, flags := r.version(1, 2), r.byte(), r.byte()
	if s.Null = r.byte() == 2 && version == 2; version == 1 {
		r.skip(4)
	}
	if rank > maxRank || s.Null && rank > 0 {
		r.failf("has %d axes", rank)
	}
	s.Shape = r.numbers(rank, r.file.lengthSize)
	s.maxShape = slices.Clone(s.Shape)
	for i := 0; i < rank && flags&1 != 0; i++ {
		most := r.uint(r.file.lengthSize)
		if s.maxShape[i] = int64(min(most, maxNumber)); most == 1<<(8*r.file.lengthSize)-1 {
			s.maxShape[i] = Undefined
		} else if s.maxShape[i] < s.Shape[i] {
			r.failf("is longer than its own maximum")
		}
	}
	return s
}

// Space returns the shape of a dataset.
func (o *Object) Space(ctx context.Context) (Space, error) {
	r := o.open(ctx, dataspaceMessage)
	s := readSpace(r)
	return s, r.err
}

// byteSize returns the size of all items, and fails r if that is impossible.
func (s Space) byteSize(r *reader, t *Type) int64 {
	size, ok := Product(append([]int64{int64(t.Size)}, s.Shape...)...)
	if !ok {
		r.refusef("is for the shape %v, which is too large to address", s.Shape)
	}
	if s.Null {
		return 0
	}
	return size
}

// A Layout is where a dataset keeps its items.
type Layout int

// The layouts.
const (
	Compact    Layout = iota // in Inline
	Contiguous               // at Address, which may be Undefined, or in External
	Chunked                  // in Chunks
	Virtual                  // in other datasets, by Mappings
)

// A Dataset is what an object's header says about its data.
type Dataset struct {
	Space
	Type *Type
	// Size is the bytes of all items.
	Size int64
	// Fill is the item that stands for unwritten ones, or nil for zeros.
	Fill []byte

	Layout   Layout
	Inline   []byte
	Address  int64
	External []Extent
	Chunks   *Chunks
	Mappings []Mapping
}

// An Extent is a run of bytes in another file.
type Extent struct {
	File         string
	Offset, Size int64
}

// Dataset reads the messages of a dataset.
func (o *Object) Dataset(ctx context.Context) (d *Dataset, err error) {
	d = &Dataset{Address: Undefined}
	if d.Type, err = o.Type(ctx); err != nil {
		return nil, err
	}
	for _, step := range []struct {
		kind     int
		required bool
		read     func(context.Context, *reader)
	}{
		{dataspaceMessage, true, d.readSpace},
		{oldFillMessage, false, d.readOldFill},
		{fillMessage, false, d.readFill},
		{layoutMessage, true, d.readLayout},
		{pipelineMessage, false, d.readPipeline},
		{externalMessage, false, d.readExternal},
	} {
		if step.required || o.has(step.kind) {
			r := o.open(ctx, step.kind)
			if step.read(ctx, r); r.err != nil {
				return nil, r.err
			}
		}
	}
	return d, nil
}

func (d *Dataset) readSpace(_ context.Context, r *reader) {
	d.Space = readSpace(r)
	d.Size = d.byteSize(r, d.Type)
}

// The old message is a size (4) and the value.
func (d *Dataset) readOldFill(_ context.Context, r *reader) {
	if size := int32(r.uint32()); size > 0 {
		if d.Fill = r.bytes(int(size)); len(d.Fill) != d.Type.Size {
			r.failf("has %d bytes for items of %d", size, d.Type.Size)
		}
	}
}

// The new message ends as the old one, if it has a value. Before that come the
// version and a byte each for when space is allocated, when the value is
// written and whether there is one. Version 3 has those in bits 0-1, 2-3 and 5.
func (d *Dataset) readFill(ctx context.Context, r *reader) {
	const never = 1
	var written int
	var defined bool
	if version, flags := r.version(1, 3), r.byte(); version == 3 {
		written, defined = flags>>2&3, flags&0x20 != 0
	} else {
		written, defined = r.byte(), r.byte() != 0
	}
	if d.Fill = nil; defined && written != never {
		d.readOldFill(ctx, r)
	}
}

// A layout message, from version 3, is the version, the layout, and:
//
//	Compact     a size (2) and the items
//	Contiguous  an address and a length
//	Chunked     see readChunks
//	Virtual     an object of the global heap, if it has any mapping
func (d *Dataset) readLayout(ctx context.Context, r *reader) {
	version := r.version(1, 5)
	if version < 3 {
		d.readOldLayout(r)
		return
	}
	switch d.Layout = Layout(r.byte()); d.Layout {
	case Compact:
		d.readInline(r, r.uint16())
	case Contiguous:
		if d.Address = r.address(); d.Address != Undefined && r.length() < d.Size {
			r.failf("is too short for its %d bytes", d.Size)
		}
	case Chunked:
		d.readChunks(r, version)
	case Virtual:
		if at := r.at; r.address() != Undefined {
			list := r.seek(at).globalObject(ctx, "list of virtual mappings")
			d.Mappings = readMappings(list)
			r.fail(list.err)
		}
	default:
		r.refusef("is of the unknown class %d", d.Layout)
	}
}

// Versions 1 and 2 have a count, the layout, 5 unused bytes, an address unless
// it is Compact, count lengths (4 each), and if Compact a size (4) and the items.
func (d *Dataset) readOldLayout(r *reader) {
	count := r.byte()
	d.Layout = Layout(r.byte())
	if r.skip(5); d.Layout != Compact {
		d.Address = r.address()
	}
	switch lengths := r.numbers(count, 4); d.Layout {
	case Compact:
		d.readInline(r, r.uint32())
	case Contiguous:
	case Chunked:
		d.setChunks(r, lengths).useBTree1(d.Address)
	default:
		r.failf("is of the unknown class %d", d.Layout)
	}
}

func (d *Dataset) readInline(r *reader, size int) {
	if d.Inline = r.bytes(size); int64(size) != d.Size {
		r.failf("has %d bytes for items of %d", size, d.Size)
	}
}

// A pipeline message is the version, a count, 6 unused bytes in version 1, and
// for each filter:
//
//	2  its number
//	2  length of the name; in version 2 only for numbers from 256
//	2  flags
//	2  n
//	   the name, then n parameters (4 each), padded to 8 bytes in version 1
func (d *Dataset) readPipeline(_ context.Context, r *reader) {
	version, count := r.version(1, 2), r.byte()
	if version == 1 {
		r.skip(6)
	}
	if count > filter.MaxFilters {
		r.failf("has %d filters", count)
	}
	for i := 0; i < count && d.Chunks != nil; i++ {
		f, nameSize := filter.Filter{ID: r.uint16()}, 0
		if version == 1 || f.ID >= 256 {
			nameSize = r.uint16()
		}
		r.skip(2)
		n := r.uint16()
		f.Name, f.Params = beforeNUL(r.bytes(nameSize)), r.numbers(n, 4)
		if version == 1 {
			r.skip(n % 2 * 4)
		}
		d.Chunks.Filters = append(d.Chunks.Filters, f)
	}
}

// An external file list:
//
//	6  version 1, padding, and a capacity
//	2  n
//	O  local heap
//	   n times the name's place in the heap, an offset and a size, L each
func (d *Dataset) readExternal(ctx context.Context, r *reader) {
	r.version(1, 1)
	r.skip(5)
	count, heap := r.uint16(), r.file.localHeap(ctx, r.address())
	left := d.Size
	for ; count > 0 && left > 0 && r.err == nil; count-- {
		e := Extent{File: heap.seek(int(r.length())).text(1), Offset: r.length(), Size: r.optional(r.file.lengthSize)}
		if e.Size == Undefined || e.Size > left {
			e.Size = left
		}
		left -= e.Size
		d.External = append(d.External, e)
		r.fail(heap.err)
	}
	if left > 0 {
		r.failf("lacks %d bytes", left)
	}
}
