// Package tar reads tar archives of every dialect: v7, ustar, GNU, pax, star
// and Solaris, with long names, links and sparse members.
//
// archive/tar is not used because it indexes at a quarter of the rate.
package tar

import (
	"context"
	"errors"
	"hash/crc32"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is the tar format.
var Format = &formats.Format{
	Name:       "tar",
	Extensions: []string{".tar", ".tar.gz", ".tgz", ".tar.zst", ".tzst", ".tar.xz", ".txz", ".tar.bz2", ".tbz2", ".tar.lz4"},
	Scans:      true,
	Split:      true,
	Sniff:      sniff,
	Open:       open,
}

// In a tar's table, Entry.Offset is where a member's data begins, Stored is the
// length of the headers before it, and Check is their CRC-32C.
const (
	// sparse is the Entry.Method of a member with holes. That of the others is 0.
	sparse = 1
)

// The indexes of all the tars that a file holds, and of the first alone.
var joinedKind, firstKind = index.Kind{Name: "joined-tars", Version: 1}, index.Kind{Name: "tar", Version: 1}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	switch whole := len(head) >= blockSize; {
	case whole && (*header)(head).hasChecksum():
		return formats.Sure
	case whole && (*header)(head).isZero() || hasMagic(head):
		return formats.IfNamed
	}
	return formats.No
}

// maxReadWhole is the size up to which even Env.Glance reads all of a tar.
const maxReadWhole = 32 << 20

// errLong keeps an excerpt from being saved as the index of the whole.
var errLong = errors.New("the tar goes on")

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	var atExcerpt func() error
	if traits := source.TraitsOf(in.File); env.Glance && traits.Remote && (traits.Sequential || in.File.Size() > maxReadWhole) {
		atExcerpt = func() error { return errLong }
	}
	x, err := openIndex(ctx, env, env.Indexes, in.File, atExcerpt)
	excerpt := errors.Is(err, errLong)
	if excerpt {
		x, err = openIndex(ctx, env, nil, in.File, func() error { return nil })
	}
	if err != nil {
		return nil, err
	}
	archive := &formats.Archive{Header: formats.Header{Warnings: x.Warnings()}, Members: x, Read: read, Excerpt: excerpt}
	if x.Foreign() {
		guardCopy(archive)
	}
	return archive, nil
}

func openIndex(ctx context.Context, env *formats.Env, store *index.Store, src source.Source, atExcerpt func() error) (*members.Index, error) {
	kind := joinedKind
	if env.StopAtEndMarker {
		kind = firstKind
	}
	return members.Open(ctx, store, src, kind, func(ctx context.Context, b *members.Builder) error {
		s := scanner{builder: b, window: newWindow(src, env.Meter), stopAtEnd: env.StopAtEndMarker, known: knownIn(b.Earlier(ctx)), atExcerpt: atExcerpt}
		if s.known.table != nil {
			s.window.gap = -1 // Little but the end is read.
		}
		defer s.window.close()
		return s.scan(ctx)
	}, joinedKind, firstKind)
}

func read(_ context.Context, file members.File) (source.Source, error) {
	if file.Entry().Method == sparse {
		return &sparseMember{file}, nil
	}
	return file.InPlace(), nil
}
