// Package tar reads tar archives of every dialect: v7, ustar, GNU, pax, star
// and Solaris, with long names, links and sparse members.
package tar

import (
	"hash/crc32"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/index"
	"github.com/arrayfs/arrayfs/internal/members"
	"github.com/arrayfs/arrayfs/internal/source"
)

// Format is the tar format.
var Format = &formats.Format{
	Name:       "tar",
	Extensions: []string{".tar", ".tar.gz", ".tgz", ".tar.zst", ".tzst", ".tar.xz", ".txz", ".tar.bz2", ".tbz2", ".tar.lz4"},
	Sniff:      sniff,
	Open:       open,
}

// In a tar's table, Entry.Offset is where a member's data begins, Stored is the
// length of the headers before it, and Check is their CRC-32C.
const (
	indexVersion = 1
	// sparse is the Entry.Method of a member with holes. That of the others is 0.
	sparse = 1
	// firstFetch is how much of a member is asked for together with its header.
	firstFetch = 4 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func sniff(_ formats.Input, head []byte) formats.Match {
	if len(head) < blockSize {
		if len(head) > magicAt+len("ustar") && string(head[magicAt:][:len("ustar")]) == "ustar" {
			return formats.IfNamed
		}
		return formats.No
	}
	switch h := (*header)(head); {
	case h.hasChecksum():
		return formats.Sure
	case h.isZero() || string(h[magicAt:][:len("ustar")]) == "ustar":
		return formats.IfNamed
	}
	return formats.No
}

func open(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	kind := index.Kind{Name: "tar", Version: indexVersion}
	if env.IgnoreZeros {
		kind.Name = "joined-tars"
	}
	x, err := members.Open(env.Indexes, in.File, kind, func(b *members.Builder) error {
		s := scanner{builder: b, window: newWindow(in.File, env.Meter), ignoreZeros: env.IgnoreZeros}
		defer s.window.close()
		return s.scan()
	})
	if err != nil {
		return nil, err
	}
	archive := &formats.Archive{Header: formats.Header{Warnings: x.Warnings()}, Members: x, Read: read}
	if x.Foreign() {
		archive.Read = checkedRead(x)
	}
	return archive, nil
}

func read(file members.File) (source.Source, error) {
	if file.Entry().Method == sparse {
		return &sparseMember{file}, nil
	}
	return &member{file}, nil
}

// checkedRead is read for a table that may be another file's: before its first
// read, a member's headers must be the very ones that were indexed.
func checkedRead(x *members.Index) func(members.File) (source.Source, error) {
	passed := sync.OnceValue(func() []atomic.Uint32 { return make([]atomic.Uint32, x.Entries/32+1) })
	return func(file members.File) (source.Source, error) {
		word, bit := &passed()[file.Number/32], uint32(1)<<(file.Number%32)
		if word.Load()&bit == 0 {
			if err := checkHeaders(x.Source, file.Entry()); err != nil {
				return nil, err
			}
			word.Or(bit)
		}
		return read(file)
	}
}

func checkHeaders(src source.Source, e *members.Entry) error {
	if source.TraitsOf(src).Remote {
		source.Prefetch(src, e.Offset-e.Stored, e.Stored+min(e.Size, firstFetch))
	}
	return source.View(src, e.Offset-e.Stored, e.Stored, func(headers []byte) error {
		if crc32.Checksum(headers, castagnoli) != e.Check {
			return index.Stale(src.Name())
		}
		return nil
	})
}

// A member is a range of the archive.
type member struct{ members.File }

func (m *member) ReadAt(p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, m.Size(), func(p []byte, off int64) error {
		return source.ReadFull(m.Index.Source, p, m.Entry().Offset+off)
	})
}

func (m *member) Lend(loan *source.Loan, off, n int64) error {
	return loan.Borrow(m.Index.Source, m.Entry().Offset+off, n)
}

func (m *member) Range() (source.Source, int64) { return m.Index.Source, m.Entry().Offset }

func (m *member) Prefetch(off, n int64) {
	if n = min(n, m.Size()-off); n > 0 {
		source.Prefetch(m.Index.Source, m.Entry().Offset+off, n)
	}
}
