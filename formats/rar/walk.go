package rar

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sort"

	"github.com/arrayfs/arrayfs/formats/internal/solid"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxSize keeps sums of offsets and sizes from overflowing.
const maxSize = 1 << 60

type kind int

// A volume is a magic and then headers, each of which data may follow.
const (
	kindOther kind = iota
	kindMain
	kindFile
	kindEnd
)

// A header is what both versions of the format say.
type header struct {
	kind           kind
	size, dataSize int64
	// A main header says whether this is a volume, and may give its number. An end header says whether more follow.
	isVolume, more bool
	number         int64
	// A file's header says whether it goes on from the volume before, and in the one after.
	before, after bool
	file          member
}

// The kinds of link that are not symbolic.
const linkHard, linkCopy = 4, 5

// A member is a file, with its data in one piece for each volume.
type member struct {
	name, target        []byte
	entry               members.Entry
	link                int64
	solid, isOldVersion bool
	// version is that of the algorithm, and in RAR 5 the flag that goes with it.
	version, window int64
	headerCRC       uint32
	pieces          []piece
	end             int64
}

type piece struct{ offset, size int64 }

func (m *member) isCompressed() bool { return m.entry.Method&solid.Compressed != 0 }

func isVersion5(ctx context.Context, src source.Source) (bool, error) {
	b, err := source.Read(ctx, src, 0, int64(len(magic5)))
	if err == nil && string(b) != magic5 && !bytes.HasPrefix(b, []byte(magic4)) {
		err = source.Unsupportedf(src, "it is no RAR archive")
	}
	return string(b) == magic5, err
}

// A walker reads headers in order, through the volumes.
type walker struct {
	*archive
	in     io.ReaderAt
	off    int64
	volume int
	// RAR 2 wrote no end header. These say that a member was seen, and one that it cannot have written.
	sawMember, sawLater bool
}

// walk starts at a header or a magic. in holds the bytes of a.src.
func (a *archive) walk(in io.ReaderAt, off int64) *walker {
	return &walker{archive: a, in: in, off: off, volume: sort.Search(len(a.starts), func(i int) bool { return a.starts[i] > off }) - 1}
}

// limit is where the volume ends.
func (w *walker) limit() int64 {
	if w.volume+1 < len(w.starts) {
		return w.starts[w.volume+1]
	}
	return w.src.Size()
}

func (w *walker) damagef(what string) error {
	if len(w.starts) > 1 {
		return source.Damagedf(w.src, w.off-w.starts[w.volume], "in part %d, %s; fetch or copy it again", w.volume+1, what)
	}
	return source.Damagedf(w.src, w.off, "%s; fetch or copy it again", what)
}

func (w *walker) cut() error { return w.damagef("the archive is cut short, so members may be missing") }

func (w *walker) malformed() error {
	return w.damagef("a header is malformed or fails its checksum, so members may be missing")
}

func (w *walker) encrypted() error {
	return source.Unsupportedf(w.src, "its names are encrypted; extract it with unrar and its password")
}

// read returns the next n bytes, and stays before them.
func (w *walker) read(n int64) ([]byte, error) {
	if n > w.limit()-w.off {
		return nil, w.cut()
	}
	b := make([]byte, n)
	got, err := w.in.ReadAt(b, w.off)
	if got == len(b) && errors.Is(err, io.EOF) {
		err = nil
	}
	return b, err
}

// header reads a header, and moves past its data.
func (w *walker) header() (h header, err error) {
	magic, parse := magic4, w.header4
	if w.v5 {
		magic, parse = magic5, w.header5
	}
	if w.off == w.starts[w.volume] {
		if b, err := w.read(int64(len(magic))); err != nil {
			return h, err
		} else if string(b) != magic {
			return h, w.malformed()
		}
		w.off += int64(len(magic))
	}
	if w.off == w.limit() && w.sawMember && !w.sawLater {
		return header{kind: kindEnd, more: w.volume+1 < len(w.starts)}, nil
	}
	if h, err = parse(); err != nil {
		return h, err
	}
	m := &h.file
	m.entry.Offset, m.pieces = w.off, []piece{{w.off + h.size, h.dataSize}}
	w.off += h.size + h.dataSize
	m.end = w.off
	return h, nil
}

// member returns the next member, or nil at the end. One that is cut comes with the damage.
func (w *walker) member() (*member, error) {
	var m *member
	fail := func(err error) (*member, error) {
		if m != nil {
			m.entry.Flags = members.Cut
		}
		return m, err
	}
	for {
		h, err := w.header()
		switch {
		case err != nil:
			return fail(err)
		case h.kind == kindMain && h.number > 0 && h.number != int64(w.volume):
			return fail(w.damagef("this part is out of its place"))
		case h.kind == kindEnd && h.more && w.volume+1 < len(w.starts):
			w.volume++
			w.off = w.starts[w.volume]
			continue
		case h.kind == kindEnd && (m != nil || h.more):
			return fail(w.cut())
		case h.kind == kindEnd:
			return nil, nil
		case h.kind != kindFile:
			continue
		case h.before != (m != nil) || m != nil && !bytes.Equal(m.name, h.file.name):
			return fail(w.damagef("a member does not go on from the part before"))
		case m == nil:
			m = &h.file
		default: // The last piece has the CRC-32 of the whole.
			m.pieces, m.end, m.entry.Check = append(m.pieces, h.file.pieces...), h.file.end, h.file.entry.Check
		}
		if w.off > w.limit() {
			w.off = w.limit()
			return fail(w.cut())
		} else if !h.after {
			return m, nil
		}
	}
}
