package hdf5

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/arrayfs/arrayfs/internal/names/element"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// Addresses and lengths have 8 bytes.
const undefined = -1

var little = binary.LittleEndian

func appendLong(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = little.AppendUint64(dst, uint64(n))
	}
	return dst
}

func withChecksum(b []byte) []byte { return little.AppendUint32(b, codec.Lookup3(b)) }

const superblockSize = 48

// superblock is of version 2: the base address, that of an extension, the end and the root group.
func superblock(end, root int64) []byte {
	return withChecksum(appendLong([]byte("\x89HDF\r\n\x1a\n\x02\x08\x08\x00"), 0, undefined, end, root))
}

// object writes an object header of version 2, in one chunk, and returns its address.
func (w *writer) object(messages []byte) int64 {
	address := int64(len(w.head))
	w.head = append(w.head, withChecksum(append(little.AppendUint32([]byte("OHDR\x02\x02"), uint32(len(messages))), messages...))...)
	return address
}

type messageType byte

const (
	dataspaceMessage     messageType = 0x01
	linkInfoMessage      messageType = 0x02
	datatypeMessage      messageType = 0x03
	fillValueMessage     messageType = 0x05
	linkMessage          messageType = 0x06
	layoutMessage        messageType = 0x08
	groupInfoMessage     messageType = 0x0a
	attributeMessage     messageType = 0x0c
	attributeInfoMessage messageType = 0x15
)

const maxMessage = math.MaxUint16

func (w *writer) message(dst []byte, t messageType, body []byte) []byte {
	if len(body) > maxMessage {
		w.fail(outputs.Refuse("HDF5 holds no name or type that takes over %d bytes; use data.zarr/ or data.npy", maxMessage))
	} else if len(w.head)+len(dst) > maxHead {
		w.fail(outputs.Refuse("the names and attributes are past the limit of %d MiB; use data.zarr/", maxHead>>20))
	}
	return append(append(little.AppendUint16(append(dst, byte(t)), uint16(len(body))), 0), body...)
}

var (
	// noDenseStorage says that links, or attributes, are messages and not in a fractal heap.
	noDenseStorage = appendLong([]byte{0, 0}, undefined, undefined)
	// noFillValue is of version 3: allocate late, and fill only with a value that was set.
	noFillValue = []byte{3, 0x0a}
	// nullDataspace is that of an attribute with no value.
	nullDataspace = []byte{2, 0, 0, 2}
)

const utf8Charset = 1

// name spells what HDF5 cannot hold as the tree does.
func (w *writer) name(name, forbidden string, taken map[string]bool) string {
	if name == "" || name == "." || strings.ContainsAny(name, forbidden) {
		name = element.Escape(name)
	}
	if taken[name] {
		w.fail(outputs.Refuse("two names would both be %.80q in HDF5; use data.zarr/", name))
	}
	taken[name] = true
	return name
}

// link is a hard link, with a character set and a name whose length has two bytes.
func link(name string, address int64) []byte {
	return appendLong(append(little.AppendUint16([]byte{1, 0x11, utf8Charset}, uint16(len(name))), name...), address)
}

// dataspace is of version 2, and scalar or simple.
func dataspace(shape []int64) []byte {
	return appendLong([]byte{2, byte(len(shape)), 0, byte(min(len(shape), 1))}, shape...)
}

func contiguous(address, size int64) []byte { return appendLong([]byte{3, 1}, address, size) }

// A heap is the global heap collection that strings go to, as offsets in the head:
//
//	"GCOL", version, size | for each object: index, size, bytes | the same for the free space, whose index is 0
type heap struct {
	start, free, end int
	objects          uint16
}

// stringSize is that of what refers to a string: its length, its collection and its index.
const stringSize = 16

// appendString stores text, and appends what refers to it.
func (w *writer) appendString(dst []byte, text string) []byte {
	const minSize, headerSize = 4096, 16
	h, size := &w.heap, headerSize+len(text)+-len(text)&7
	if h.end-h.free < size+headerSize {
		total := max(minSize, size+2*headerSize)
		*h = heap{start: len(w.head), free: len(w.head) + headerSize, end: len(w.head) + total}
		w.head = append(appendLong(append(w.head, "GCOL\x01\x00\x00\x00"...), int64(total)), make([]byte, total-headerSize)...)
	}
	h.objects++
	copy(w.head[h.free:], append(appendLong(nil, int64(h.objects), int64(len(text))), text...))
	h.free += size
	copy(w.head[h.free:], appendLong(nil, 0, int64(h.end-h.free)))
	return little.AppendUint32(appendLong(little.AppendUint32(dst, uint32(len(text))), int64(h.start)), uint32(h.objects))
}
