package disk

import (
	"cmp"
	"context"
	"slices"
)

// An Attribute is a small named array on an object.
type Attribute struct {
	Name  string
	Type  *Type
	Space Space
	// Data holds all the items. The caller must not change it.
	Data []byte
	// Err says why the attribute cannot be read. Only Name may be set then.
	Err error

	order int64
}

// Attributes returns the object's attributes, in order of creation where that
// is kept and else by name. With an error it returns those found so far.
//
// A record of the index of dense attributes is a heap ID (8), the flags of a
// message (1), the order of creation (4) and a hash.
func (o *Object) Attributes(ctx context.Context) (all []Attribute, err error) {
	seen := newVisits(o.file)
	add := func(r *reader, order int64) {
		a := readAttribute(ctx, r)
		if o.ordered {
			a.order = order
		}
		all = append(all, a)
	}
	for _, m := range o.messages {
		if m.kind == attributeMessage {
			add(m.open(ctx), m.order)
		}
	}
	if o.has(attributeInfoMessage) {
		err = walkDense(ctx, o.open(ctx, attributeInfoMessage), 2, func(heap *fractalHeap, record *reader) error {
			id, flags, order := record.part(record.what, 8), record.byte(), record.number(4)
			var body *reader
			if flags&messageIsShared != 0 {
				body = o.file.sharedMessage(ctx, attributeMessage, id)
			} else {
				body = heap.get(ctx, "attribute", id)
			}
			if body.err == nil {
				seen.add(record, body.start, int64(len(body.data)))
			}
			add(body, order)
			return record.err
		})
	}
	slices.SortStableFunc(all, func(a, b Attribute) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.Name, b.Name))
	})
	return all, err
}

// An attribute message. Version 1 pads its three parts to 8 bytes.
//
//	1  version
//	1  flags: bit 0, the datatype is shared; bit 1, the dataspace
//	6  sizes of the name, the datatype and the dataspace
//	1  in version 3: character set
//	   name, datatype, dataspace, data
func readAttribute(ctx context.Context, r *reader) (a Attribute) {
	version, flags := r.version(1, 3), r.byte()
	nameSize, typeSize, spaceSize := r.uint16(), r.uint16(), r.uint16()
	r.skip(version / 3)
	align := 1
	if version == 1 {
		align, flags = 8, 0
	}
	part := func(kind, size int, shared bool) *reader {
		m := r.part(messageNames[kind], roundUp(size, align))
		if shared {
			return m.shared(ctx, kind)
		}
		return m
	}
	a.Name = beforeNUL(r.bytes(roundUp(nameSize, align)))
	datatype, dataspace := part(datatypeMessage, typeSize, flags&1 != 0), part(dataspaceMessage, spaceSize, flags&2 != 0)
	a.Type, a.Space = readType(datatype, 0), readSpace(dataspace)
	r.fail(cmp.Or(datatype.err, dataspace.err))
	if r.err == nil {
		a.Data = r.bytes(int(a.Space.byteSize(r, a.Type)))
	}
	a.Err = r.err
	return a
}
