// Package disk reads the structures of an HDF5 file, as the HDF5 File Format
// Specification 3.0 lays them out: object headers and their messages, heaps,
// B-trees and chunk indexes. It follows no link and decodes no chunk.
//
// Start at Open and File.Object. Everything is read on demand, and is safe for
// concurrent use. Numbers are little-endian. In the layouts, O is the width of
// an address and L that of a length; the superblock gives both.
package disk

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Signature begins the superblock.
const Signature = "\x89HDF\r\n\x1a\n"

// Undefined is the address of what was never written, and an unlimited length.
const Undefined = -1

// maxBlock bounds one piece of metadata, such as a heap or an attribute.
const maxBlock = 1 << 30

// A File is an open HDF5 file.
type File struct {
	Source source.Source
	// Root is the address of the root group.
	Root int64
	// Warnings say that the file is cut short, or was not closed.
	Warnings []error

	base                   int64 // where addresses count from
	offsetSize, lengthSize int
	extension              int64 // the object header that continues the superblock

	cache                       *cache.Cache
	blocks, groups, collections cache.Owner // each keyed by address
}

// FindSuperblock returns the first of the offsets 0, 512, 1024, ... that holds
// the signature, or Undefined.
func FindSuperblock(ctx context.Context, src source.Source) (int64, error) {
	var found [len(Signature)]byte
	for at := int64(0); at <= min(src.Size()-int64(len(found)), maxNumber); at = max(512, 2*at) {
		if err := source.ReadFull(ctx, src, found[:], at); err != nil {
			return Undefined, err
		}
		if string(found[:]) == Signature {
			return at, nil
		}
	}
	return Undefined, nil
}

// Open reads the superblock of src.
func Open(ctx context.Context, src source.Source, c *cache.Cache) (*File, error) {
	base, err := FindSuperblock(ctx, src)
	if err != nil {
		return nil, err
	}
	if base == Undefined {
		return nil, source.Unsupportedf(src, "not an HDF5 file: it has no superblock")
	}
	f := &File{
		Source: src, base: base, extension: Undefined,
		cache: c, blocks: cache.NewOwner(), groups: cache.NewOwner(), collections: cache.NewOwner(),
	}
	return f, f.readSuperblock(ctx)
}

// The superblock, after its signature and version:
//
//	versions 0 and 1                     versions 2 and 3
//	4  versions of other structures      1  O
//	1  O                                 1  L
//	1  L                                 1  flags: bit 0, open for writing
//	9  B-tree widths, flags              O  base address
//	4  version 1: one more width         O  superblock extension
//	O  base address                      O  end of file
//	O  free space                        O  root object header
//	O  end of file                       4  checksum
//	O  driver information
//	   the root's symbol table entry
func (f *File) readSuperblock(ctx context.Context) error {
	r := f.peek(ctx, "superblock", 0, 128)
	r.skip(len(Signature))
	version := r.version(0, 3)
	if version < 2 {
		r.skip(4)
	}
	f.offsetSize, f.lengthSize = r.width(), r.width()

	var base, end int64
	driver := int64(Undefined)
	if version < 2 {
		r.skip(9 + 4*version)
		base, _, end, driver = r.address(), r.address(), r.address(), r.address()
		r.skip(f.lengthSize)
		f.Root = r.address()
	} else {
		if flags := r.byte(); version == 3 && flags&1 != 0 {
			f.Warnings = append(f.Warnings, source.Unsupportedf(f.Source, "its writer has not closed it, so the latest data may be missing"))
		}
		base, f.extension, end, f.Root = r.address(), r.address(), r.address(), r.address()
		r.checksum()
	}
	// The stored base is stale where a user block was added or removed later.
	if end += f.base - base; r.err == nil && end > f.Source.Size() {
		if driver != Undefined || f.extensionNamesDriver(ctx) {
			return source.Unsupportedf(f.Source, "it is one part of a family or multi file; join the parts with h5repart")
		}
		f.Warnings = append(f.Warnings, source.Damagedf(f.Source, f.Source.Size(), "cut short of its %d bytes; fetch or copy it again", end))
	}
	return r.err
}

// extensionNamesDriver looks where superblocks from version 2 keep their driver information.
func (f *File) extensionNamesDriver(ctx context.Context) bool {
	extension, err := f.Object(ctx, f.extension)
	return err == nil && extension.has(driverMessage)
}

// Section returns n bytes at an address, which may run past the end of the file.
func (f *File) Section(address, n int64) source.Source {
	return source.Section(f.Source, f.base+address, n)
}

// Offset returns where in the file an address lies.
func (f *File) Offset(address int64) int64 { return f.base + address }

// CheckRange reports damage unless the file holds n bytes at an address.
func (f *File) CheckRange(address, n int64) error {
	return source.CheckRange(f.Source, f.base+address, n)
}

// damagedf reports damage at an address.
func (f *File) damagedf(address int64, format string, args ...any) error {
	return source.Damagedf(f.Source, f.base+max(address, 0), format, args...)
}

// read returns a reader of the n bytes at an address. what names them in errors.
func (f *File) read(ctx context.Context, what string, address, n int64) *reader {
	r := &reader{file: f, what: what, start: address}
	switch {
	case address < 0:
		r.failf("has no address")
	case n > maxBlock && n <= f.Source.Size():
		r.refusef("of %d bytes is past the limit of %d", n, maxBlock)
	default:
		ctx, done, err := f.cache.Work(ctx, min(n, f.Source.Size()))
		if r.err = err; err == nil {
			defer done()
			r.data, r.err = source.Read(ctx, f.Source, f.base+address, n)
		}
	}
	return r
}

// peek is read for a structure of at most n bytes, which may end the file.
func (f *File) peek(ctx context.Context, what string, address, n int64) *reader {
	return f.read(ctx, what, address, min(n, max(f.Source.Size()-f.base-address, 1)))
}

// cached is read for bytes that many lookups share. They pass check once.
func (f *File) cached(ctx context.Context, what string, address, n int64, check func(*reader)) *reader {
	load := func(ctx context.Context) ([]byte, int64, error) {
		r := f.read(ctx, what, address, n)
		if r.err == nil && check != nil {
			check(r)
		}
		return r.data, n + entryCost, r.err
	}
	data, err := cache.Value(ctx, f.cache, cache.Key{Owner: f.blocks, Index: address}, load)
	if err == nil && int64(len(data)) != n {
		data, _, err = load(ctx)
	}
	return &reader{file: f, what: what, start: address, data: data, err: err}
}

// entryCost is about the memory of a small parsed record or of a cache entry.
const entryCost = 128

// checked returns a reader of n bytes that are followed by their checksum.
func (f *File) checked(ctx context.Context, what string, address, n int64) *reader {
	return f.cached(ctx, what, address, n+checksumSize, func(r *reader) {
		r.skip(int(n))
		r.checksum()
	})
}

// block is checked for a structure that begins with a signature and version 0.
// n counts, and the reader begins at, the bytes after those.
func (f *File) block(ctx context.Context, what, signature string, address, n int64) *reader {
	r := f.checked(ctx, what, address, blockPrefix+n)
	r.signature(signature)
	r.version(0, 0)
	return r
}

const blockPrefix, checksumSize = 5, 4
