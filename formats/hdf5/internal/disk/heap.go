package disk

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
)

// A nameHeap is a local heap, whose header is:
//
//	4  "HEAP"
//	4  version 0, padding
//	L  size of the data
//	L  free list
//	O  the data
type nameHeap struct {
	file       *File
	data, size int64
	err        error
}

func (f *File) localHeapHeader(ctx context.Context, address int64) nameHeap {
	r := f.read(ctx, "local heap", address, int64(8+2*f.lengthSize+f.offsetSize))
	r.signature("HEAP")
	r.version(0, 0)
	r.skip(3)
	size := r.length()
	r.skip(f.lengthSize)
	data := r.address()
	return nameHeap{f, data, size, r.err}
}

// part returns a reader of at most n bytes from a place in the heap.
func (h nameHeap) part(ctx context.Context, place, n int64) *reader {
	r := &reader{file: h.file, what: "local heap", start: h.data, err: h.err}
	if h.data == Undefined || place > 0 && place >= h.size {
		r.failf("has nothing at %d", place)
	}
	if r.err != nil {
		return r
	}
	return h.file.read(ctx, r.what, h.data+place, min(n, h.size-place))
}

// localHeap returns a reader of all of a heap of names.
func (f *File) localHeap(ctx context.Context, address int64) *reader {
	return f.localHeapHeader(ctx, address).part(ctx, 0, maxNumber)
}

// A collection holds the objects of one global heap, by index.
type collection map[int][]byte

// Each object of a collection, and its header, is padded to 8 bytes.
//
//	collection               object
//	4  "GCOL"                2  index; 0 for the free space at the end
//	4  version 1, padding    6  reference count, padding
//	L  size, with all this   L  size
//	   objects                  data
func (f *File) readCollection(ctx context.Context, address int64) (collection, int64, error) {
	headerSize := roundUp(8+f.lengthSize, 8)
	r := f.read(ctx, "global heap", address, int64(headerSize))
	r.signature("GCOL")
	r.version(1, 1)
	if size := r.seek(8).length(); r.err == nil {
		r = f.read(ctx, r.what, address, size).seek(headerSize)
	}
	objects := collection{}
	for r.err == nil && r.left() >= headerSize {
		header := r.part(r.what, headerSize)
		index := header.uint16()
		if index == 0 {
			break
		}
		size := int(header.seek(8).length())
		r.fail(header.err)
		objects[index] = r.bytes(size)
		r.skip(min(roundUp(size, 8)-size, r.left()))
	}
	return objects, int64(len(r.data) + len(objects)*entryCost), r.err
}

// globalObject reads an address and an index, and returns a reader of the
// global heap's object that they name.
func (r *reader) globalObject(ctx context.Context, what string) *reader {
	f, address, index := r.file, r.address(), r.uint32()
	if r.err != nil {
		return r
	}
	objects, err := cache.Value(ctx, f.cache, cache.Key{Owner: f.collections, Index: address}, func(ctx context.Context) (collection, int64, error) {
		return f.readCollection(ctx, address)
	})
	object := &reader{file: f, what: what, start: address, data: objects[index], err: err}
	if object.data == nil {
		object.failf("is missing from its global heap")
	}
	return object
}

// Sequence returns the elements that a variable-length item points to: a count
// (4) and an object of the global heap. The caller must not change them.
func (f *File) Sequence(ctx context.Context, item []byte, elementSize int) ([]byte, error) {
	r := &reader{file: f, what: "variable-length item", data: item}
	count := r.uint32()
	if count == 0 {
		return nil, r.err
	}
	r = r.globalObject(ctx, r.what)
	return r.bytes(count * elementSize), r.err
}

// Referent returns the address of the object that a reference points to, or
// Undefined for a null reference.
func (f *File) Referent(item []byte) (int64, error) {
	r := &reader{file: f, what: "object reference", data: item}
	if address := r.address(); address != 0 {
		return address, r.err
	}
	return Undefined, r.err
}
