package rar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/nwaples/rardecode/v2"

	"github.com/arrayfs/arrayfs/formats/internal/solid"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// A run is RAR's block: a compressed member, and the solid ones that follow it. Stored members
// between them are no part of it.
type run struct {
	// Start and End bound its headers and data.
	Start, End   int64
	Size, Window int64
}

// A member's extra bytes are one of these tags, and then varints: those of a run, or the offset and size of each piece.
const tagRun, tagStored = 0, 1

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

func (r run) describe() []byte {
	return appendNumbers([]byte{tagRun}, r.Start, r.End, r.Size, r.Window)
}

func describeStored(pieces []piece) []byte {
	b := []byte{tagStored}
	for _, p := range pieces {
		b = appendNumbers(b, p.offset, p.size)
	}
	return b
}

func (a *archive) block(extra []byte) (solid.Block, error) {
	f := &fields{b: extra}
	if f.number() == tagStored {
		var pieces []source.Source
		for len(f.b) > 0 {
			pieces = append(pieces, source.Section(a.src, f.number(), f.number()))
		}
		if len(pieces) == 1 {
			return solid.Block{Stored: pieces[0]}, nil
		}
		return solid.Block{Stored: source.Concat(a.src.Name(), pieces...)}, nil
	}
	r := run{f.number(), f.number(), f.number(), f.number()}
	if f.failed || r.End <= r.Start {
		return solid.Block{}, source.Damagedf(a.src, r.Start, "a block is malformed; fetch or copy it again")
	}
	// The window need be no larger than the content. The module's least is 256 KiB.
	windowLog := max(bits.Len64(uint64(max(min(r.Window, r.Size), 1)-1)), 18)
	coder := &stream.Coder{Codec: stream.RAR, Memory: 1 << windowLog, Start: func(stored io.ReaderAt) (io.Reader, error) {
		feed := &feed{walker: a.walk(shifted{stored, r.Start}, r.Start), end: r.End, windowLog: windowLog}
		archive, err := rardecode.NewReader(feed, rardecode.SkipCheck, rardecode.MaxDictionarySize(1<<windowLog))
		return &content{archive: archive}, err
	}}
	return solid.Block{ID: r.Start, Stored: source.Section(a.src, r.Start, r.End-r.Start), Coder: coder, Size: r.Size}, nil
}

// shifted reads a part of a file that begins at start by the offsets of the whole.
type shifted struct {
	part  io.ReaderAt
	start int64
}

func (s shifted) ReadAt(p []byte, off int64) (int, error) { return s.part.ReadAt(p, off-s.start) }

// A feed shows the module a run as a solid archive of one volume.
type feed struct {
	walker    *walker
	end       int64
	windowLog int
	member    io.Reader // nil before the first
}

func (f *feed) Read(p []byte) (int, error) {
	for {
		if f.member != nil {
			if n, err := f.member.Read(p); n > 0 && errors.Is(err, io.EOF) {
				return n, nil
			} else if !errors.Is(err, io.EOF) || f.walker.off >= f.end {
				return n, err
			}
		}
		m, err := f.walker.member()
		switch {
		case err != nil:
			return 0, err
		case m == nil:
			return 0, io.EOF
		case m.isCompressed():
			f.begin(m)
		}
	}
}

func (f *feed) begin(m *member) {
	start, appendFile := start4, appendFile4
	if f.walker.v5 {
		start, appendFile = start5, appendFile5
	}
	var header []byte
	if f.member == nil {
		header = start()
	}
	var stored int64
	readers := make([]io.Reader, 1, 1+len(m.pieces))
	for _, p := range m.pieces {
		readers, stored = append(readers, io.NewSectionReader(f.walker.in, p.offset, p.size)), stored+p.size
	}
	readers[0] = bytes.NewReader(appendFile(header, m, stored, f.windowLog, f.member == nil))
	f.member = io.MultiReader(readers...)
}

// content is the members of an archive, end to end.
type content struct {
	archive  *rardecode.Reader
	inMember bool
}

func (c *content) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		if !c.inMember {
			_, err = c.archive.Next()
			c.inMember = true
		} else if n, err = c.archive.Read(p); errors.Is(err, io.EOF) {
			c.inMember, err = false, nil
		} else if n == 0 {
			break
		}
	}
	if errors.Is(err, rardecode.ErrUnknownDecoder) || errors.Is(err, rardecode.ErrUnsupportedDecoder) || errors.Is(err, rardecode.ErrMultipleDecoders) {
		err = fault.Unsupportedf("a member is compressed in a way that arrayfs does not read (%v); extract it with unrar", err)
	}
	return n, err
}
