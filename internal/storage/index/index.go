// Package index saves what a pass over a source found, so that the next mount
// needs no pass. An index is a list of flat sections, which are mapped and used
// in place; what they mean is up to the format that builds them.
//
// Start at Store.Open. A private index is found by its source's key, which
// changes whenever the bytes may have. A portable one is found through a
// catalog, by the source's name, size and fingerprint. Every type is safe for concurrent
// use, and any number of processes may share a directory.
package index

import (
	"context"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
)

// A Kind is one sort of index.
type Kind struct {
	Name string
	// Version changes whenever the layout or the meaning of the sections does.
	Version uint32
	// MinSize is the size below which a private index is not worth a file.
	MinSize int64
	// Keeps reports, from its summary, that an index of the version before is
	// what this version would build. If it is nil, none is.
	Keeps func(summary []byte) bool
}

func (k Kind) String() string { return fmt.Sprintf("%s.%d", k.Name, k.Version) }

// An Index is the sections of one source. Only the first is read on opening.
type Index struct {
	store   *Store
	subject string // what messages call it
	summary []byte
	sum     uint64
	file    string // where the sections are saved, if they are
	foreign bool
	build   func(context.Context, *Scratch) ([][]byte, error)

	sections atomic.Pointer[[][]byte] // as they were built, unless they are read from their file
	loaded   lazy.Value[[][]byte]
}

// Summary returns the first section.
func (x *Index) Summary() []byte { return x.summary }

// Checksum tells these sections from all others.
func (x *Index) Checksum() uint64 { return x.sum }

// Foreign reports that the index may have been built from another copy of the
// source, which has the same name, size and fingerprint. Check content before serving it.
func (x *Index) Foreign() bool { return x.foreign }

// Sections returns all sections, which start at multiples of 8 bytes and stay
// valid until the store is closed. If their file is gone or corrupt, they are
// built again.
func (x *Index) Sections(ctx context.Context) ([][]byte, error) {
	if sections := x.sections.Load(); sections != nil {
		return *sections, nil
	}
	if sections, ok := x.loaded.Peek(); ok { // This spares a hot path the closure.
		return sections, nil
	}
	return x.loaded.Get(ctx, x.Peek)
}

// Peek is Sections for a pass over many indexes: x does not hold on to them.
func (x *Index) Peek(ctx context.Context) ([][]byte, error) {
	if sections := x.sections.Load(); sections != nil {
		return *sections, nil
	}
	if sections, ok := x.loaded.Peek(); ok {
		return sections, nil
	}
	sections, same, err := x.load(ctx)
	if err == nil && !same {
		return nil, Stale(x.subject)
	}
	return sections, err
}

// load reads or rebuilds the sections, and reports whether the summary is theirs.
func (x *Index) load(ctx context.Context) (sections [][]byte, same bool, err error) {
	if sections, ok := x.store.read(ctx, x.file, x.sum); ok {
		return sections, true, nil
	}
	sections, scratch, err := x.buildInScratch(ctx)
	if err != nil {
		return nil, false, err
	}
	if checksum(sections) != x.sum {
		return sections, false, nil
	}
	if x.store.savePrivate(x.file, sections, x.sum) {
		if saved, ok := x.store.read(ctx, x.file, x.sum); ok {
			scratch.free()
			return saved, true, nil
		}
	}
	return sections, true, nil
}

// buildInScratch returns sections that are valid until the scratch is freed.
func (x *Index) buildInScratch(ctx context.Context) ([][]byte, *Scratch, error) {
	scratch := &Scratch{store: x.store}
	defer scratch.closeFiles()
	sections, err := x.build(ctx, scratch)
	if err != nil {
		scratch.free()
	}
	return sections, scratch, err
}

// Stale is the error for a source that turns out not to be what was indexed.
func Stale(name string) error {
	return fault.Damagedf("%s: its content is not what its saved index describes; run arrayfs index on it again, or mount it without --index-dir", name)
}

// Bytes returns the memory of items as a section. T holds no pointers and no padding.
func Bytes[T any](items []T) []byte {
	var item T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(item)))
}

// Slice undoes Bytes. It leaves out a last item that is not whole.
func Slice[T any](section []byte) []T {
	var item T
	n := len(section) / int(unsafe.Sizeof(item))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(section))), n)
}
