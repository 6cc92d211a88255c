package disk

import "context"

// The types of message that matter for reading.
const (
	dataspaceMessage     = 0x01
	linkInfoMessage      = 0x02
	datatypeMessage      = 0x03
	oldFillMessage       = 0x04
	fillMessage          = 0x05
	linkMessage          = 0x06
	externalMessage      = 0x07
	layoutMessage        = 0x08
	pipelineMessage      = 0x0b
	attributeMessage     = 0x0c
	sharedTableMessage   = 0x0f
	continuationMessage  = 0x10
	symbolTableMessage   = 0x11
	driverMessage        = 0x14
	attributeInfoMessage = 0x15
	lastKnownMessage     = 0x18
)

var messageNames = [lastKnownMessage + 1]string{
	dataspaceMessage: "dataspace", linkInfoMessage: "link info", datatypeMessage: "datatype",
	oldFillMessage: "fill value", fillMessage: "fill value", linkMessage: "link",
	externalMessage: "external file list", layoutMessage: "data layout", pipelineMessage: "filter pipeline",
	attributeMessage: "attribute", sharedTableMessage: "shared message table",
	driverMessage:       "driver information",
	continuationMessage: "header continuation", symbolTableMessage: "symbol table", attributeInfoMessage: "attribute info",
}

// The flags of a message.
const messageIsShared, messageIsRequired = 0x02, 0x80

// An Object is a group, a dataset or a committed datatype.
type Object struct {
	Address int64

	file     *File
	messages []message
	ordered  bool // its messages carry their order of creation
}

type message struct {
	kind, flags int
	order       int64
	body        *reader
}

// IsGroup reports whether the object has links.
func (o *Object) IsGroup() bool { return o.has(symbolTableMessage) || o.has(linkInfoMessage) }

// IsDataset reports whether the object has data.
func (o *Object) IsDataset() bool { return o.has(layoutMessage) }

// Object reads the header at an address.
//
//	version 1                        version 2
//	1   version                      4   "OHDR"
//	7   counts                       1   version
//	4   size of the messages         1   flags: bits 0-1, log2 of the size's width
//	4   padding                      16  with bit 5: times
//	    messages                     4   with bit 4: limits of compact attributes
//	                                 1-8 size of the messages
//	                                     messages, then a checksum
//
// A continuation message names more messages: bare in version 1, and between
// "OCHK" and a checksum in version 2.
func (f *File) Object(ctx context.Context, address int64) (*Object, error) {
	const what = "object header"
	o := &Object{file: f, Address: address}
	r := f.peek(ctx, what, address, 34)
	modern := r.byte() != 1
	if modern {
		r.seek(0).signature("OHDR")
		r.version(2, 2)
		flags := r.byte()
		o.ordered = flags&0x04 != 0
		r.skip(flags>>5&1*16 + flags>>4&1*4)
		if size := r.number(1 << (flags & 3)); r.err == nil {
			r = f.checked(ctx, what, address, int64(r.at)+size).seek(r.at)
		}
	} else if size := r.seek(8).number(4); r.err == nil {
		r = f.read(ctx, what, address+16, size)
	}
	if err := o.readMessages(r, modern); err != nil {
		return nil, err
	}
	return o, o.readContinuations(ctx, modern)
}

func (o *Object) readContinuations(ctx context.Context, modern bool) error {
	f, seen := o.file, newVisits(o.file)
	for i := 0; i < len(o.messages); i++ { //nolint:intrange // The list grows as it is read.
		if o.messages[i].kind != continuationMessage {
			continue
		}
		r := o.messages[i].body
		address, size := r.address(), r.length()
		if seen.add(r, address, size); r.err != nil {
			return r.err
		}
		if modern {
			r = f.checked(ctx, r.what, address, size-checksumSize)
			r.signature("OCHK")
		} else {
			r = f.read(ctx, r.what, address, size)
		}
		if err := o.readMessages(r, modern); err != nil {
			return err
		}
	}
	return nil
}

// A message is its type (2 bytes; 1 in version 2), size (2), flags (1), then 3
// bytes of padding in version 1 or perhaps 2 of order in version 2, and its body.
func (o *Object) readMessages(r *reader, modern bool) error {
	kindSize, orderSize, trailer := 2, 3, 0
	if modern {
		kindSize, orderSize, trailer = 1, 0, checksumSize
		if o.ordered {
			orderSize = 2
		}
	}
	for r.err == nil && r.left()-trailer >= kindSize+3+orderSize {
		kind, size, flags, order := int(r.uint(kindSize)), r.uint16(), r.byte(), r.number(orderSize)
		if kind <= lastKnownMessage && messageNames[kind] != "" {
			o.messages = append(o.messages, message{kind, flags, order, r.part(messageNames[kind], size)})
			continue
		}
		if r.skip(size); kind > lastKnownMessage && flags&messageIsRequired != 0 {
			r.refusef("needs a message of the unknown type %d", kind)
		}
	}
	return r.err
}

func (o *Object) first(kind int) *message {
	for i := range o.messages {
		if o.messages[i].kind == kind {
			return &o.messages[i]
		}
	}
	return nil
}

func (o *Object) has(kind int) bool { return o.first(kind) != nil }

// open returns a reader of the object's first message of a kind.
func (o *Object) open(ctx context.Context, kind int) *reader {
	m := o.first(kind)
	if m == nil {
		return &reader{file: o.file, err: o.file.damagedf(o.Address, "object header has no %s", messageNames[kind])}
	}
	return m.open(ctx)
}

func (m *message) open(ctx context.Context) *reader {
	body := *m.body
	if m.flags&messageIsShared != 0 {
		return body.shared(ctx, m.kind)
	}
	return &body
}

// shared follows the pointer that stands for a message kept elsewhere.
//
//	1    version
//	1    in version 3: 1 for the shared heap, 2 for another object's header
//	6+L  in version 1: unused
//	     the heap ID (8), or the header's address
func (r *reader) shared(ctx context.Context, kind int) *reader {
	version, place := r.version(1, 3), r.byte()
	if version == 1 {
		r.skip(6 + r.file.lengthSize)
	}
	if version == 3 && place == 1 {
		return r.file.sharedMessage(ctx, kind, r.part(r.what, 8))
	}
	address := r.address()
	if r.err != nil {
		return r
	}
	owner, err := r.file.Object(ctx, address)
	if r.fail(err); err != nil {
		return r
	}
	m := owner.first(kind)
	if m == nil || m.flags&messageIsShared != 0 {
		r.failf("is missing from the object that should hold it")
		return r
	}
	return m.body
}

// sharedMessage finds a message by its ID in the heap for its kind. After
// "SMTB", the table of heaps has for each:
//
//	2   version and kind of index
//	2   a bit for each type of message in it
//	10  thresholds and a count
//	O   index
//	O   fractal heap
func (f *File) sharedMessage(ctx context.Context, kind int, id *reader) *reader {
	extension, err := f.Object(ctx, f.extension)
	if id.fail(err); id.err != nil {
		return id
	}
	pointer := extension.first(sharedTableMessage)
	if pointer == nil {
		id.failf("is shared, but the file has no table of shared messages")
		return id
	}
	r := pointer.body
	r.version(0, 0)
	address, count := r.address(), r.byte()
	if r.err != nil {
		return r
	}
	r = f.checked(ctx, r.what, address, int64(4+count*(14+2*f.offsetSize)))
	r.signature("SMTB")
	if kind == oldFillMessage {
		kind = fillMessage
	}
	for range count {
		r.skip(2)
		kinds := r.uint16()
		r.skip(10 + f.offsetSize)
		if address := r.address(); kinds>>kind&1 != 0 {
			return f.fractalHeap(ctx, address).get(ctx, messageNames[kind], id)
		}
	}
	r.failf("has no heap for a %s", messageNames[kind])
	return r
}

// visits keeps a walk finite. Sound structures do not overlap, so none comes
// twice and together they fit in the file.
type visits struct {
	seen map[int64]bool
	room int64
}

func newVisits(f *File) *visits { return &visits{map[int64]bool{}, f.Source.Size()} }

// add fails r, which points to the structure, if that cannot be a new one.
func (v *visits) add(r *reader, address, size int64) {
	if v.room -= size; v.seen[address] {
		r.failf("leads back to a block that was read before")
	} else if v.room < 0 {
		r.failf("leads to more than the file holds")
	}
	v.seen[address] = true
}
