// Package zip reads zip files: zip64, data descriptors, bytes before the archive,
// six methods of storing a member, and files that were cut short.
package zip

import (
	"bytes"
	"errors"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/index"
	"github.com/arrayfs/arrayfs/internal/members"
	"github.com/arrayfs/arrayfs/internal/source"
)

// Format is the zip format.
var Format = &formats.Format{Name: "zip", Extensions: []string{extension}, Sniff: sniff, Open: open}

const extension = ".zip"

// In a zip's table, Entry.Offset is where a member's local header begins, Stored
// is its compressed size, Check its CRC-32, and its extra bytes the CRC-32 of its
// stored name. A short directory is read as quickly as its index would be.
var indexKind = index.Kind{Name: "zip", Version: 1, MinSize: 64 << 10}

// stubs are how the programs begin that are put before a self-extracting archive.
var stubs = []string{"MZ", "\x7fELF", "#!"}

func sniff(in formats.Input, head []byte) formats.Match {
	begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	if begins(localMagic) || begins(endMagic) || begins(descriptorMagic+localMagic) || begins("PK00"+localMagic) {
		return formats.Sure
	}
	named := (&formats.Format{Extensions: []string{extension}}).Claims(in.Base)
	if named || slices.ContainsFunc(stubs, begins) {
		if _, err := findDirectory(in.File); err == nil {
			return formats.Likely
		}
	}
	return formats.No
}

func open(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	x, err := members.Open(env.Indexes, in.File, indexKind, func(b *members.Builder) error { return scan(in.File, b) })
	if err != nil {
		return nil, err
	}
	return &formats.Archive{Header: formats.Header{Warnings: x.Warnings()}, Members: x, Read: newArchive(env, x).read, Bundle: true}, nil
}

// scan adds the members of the central directory. Where that is missing or
// broken, it adds those that a walk over the local headers finds.
func scan(src source.Source, b *members.Builder) error {
	dir, err := findDirectory(src)
	if err == nil {
		err = dir.each(src, func(r *record) error { return add(src, b, r) })
	}
	if !errors.Is(err, fault.ErrDamaged) {
		return err
	}
	b.Damage(err)
	return walk(src, b, dir.shift)
}
