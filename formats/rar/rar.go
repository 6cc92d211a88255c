// Package rar reads RAR archives of versions 2 to 7, solid or in volumes. The
// layout is that of rarlab.com/technote.htm, and of the technote.txt of RAR 4.
//
// github.com/nwaples/rardecode decodes, but the headers are parsed here: the module does not
// tell where a member lies, its CRC-32 or what its decoder will allocate, and an index needs all three.
package rar

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/solid"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is the RAR format.
var Format = &formats.Format{
	Name: "rar", Extensions: []string{".rar"}, Split: true, Sniff: sniff, Open: open,
	Volumes: &formats.Volumes{Named: namedAsVolume, Find: findVolumes},
}

// The table is as package solid wants it. Offsets count through all volumes. Entry.Offset is where a
// member's header begins, and its extra bytes are a run. Summary.Check covers the members' headers.
var indexKind = index.Kind{Name: "rar", Version: 1, MinSize: 64 << 10}

const magic4, magic5 = "Rar!\x1a\x07\x00", "Rar!\x1a\x07\x01\x00"

var le = binary.LittleEndian

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte(magic4)) || bytes.HasPrefix(head, []byte(magic5)) {
		return formats.Sure
	}
	return formats.No
}

// An archive is its volumes, end to end.
type archive struct {
	src    source.Source
	starts []int64
	v5     bool
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	a := &archive{src: in.File, starts: []int64{0}}
	volumes, err := findVolumes(ctx, in)
	if err != nil {
		return nil, err
	}
	var header formats.Header
	if len(volumes) > 1 {
		parts := formats.JoinParts(volumes)
		a.src, a.starts = parts, parts.Starts()
		header.StoredSize = func(context.Context) (int64, error) { return parts.Size(), nil }
	}
	if a.v5, err = isVersion5(ctx, a.src); err != nil {
		return nil, err
	}
	reader := solid.NewReader(env, a.block)
	x, err := members.Open(ctx, env.Indexes, a.src, indexKind, func(ctx context.Context, b *members.Builder) error {
		return (&scanner{archive: a, builder: b, reader: reader}).scan(ctx)
	})
	if err != nil {
		return nil, err
	}
	if x.Foreign() {
		x.Verify = func(ctx context.Context, _ *members.Table) error {
			check, err := a.each(ctx, func(*member) error { return nil })
			if err != nil && !errors.Is(err, fault.ErrDamaged) {
				return err
			} else if check != x.Check {
				return index.Stale(a.src.Name())
			}
			return nil
		}
	}
	archive := reader.Archive(x)
	archive.StoredSize = header.StoredSize
	return archive, nil
}

// each visits the members, and returns a checksum of their headers.
func (a *archive) each(ctx context.Context, visit func(*member) error) (check uint32, err error) {
	for w := a.walk(source.ReaderAt(ctx, a.src), 0); ctx.Err() == nil; {
		m, err := w.member()
		if m != nil {
			check = crc32.Update(check, crc32.IEEETable, le.AppendUint32(nil, m.headerCRC))
			if err := visit(m); err != nil {
				return check, err
			}
		}
		if m == nil || err != nil {
			return check, err
		}
	}
	return check, ctx.Err()
}

// A scanner adds members once the run that they are in has ended, and so has a size.
type scanner struct {
	*archive
	builder *members.Builder
	reader  *solid.Reader

	run       run
	encrypted bool // a member of the run is, and so what follows it cannot be decoded
	unchecked bool
	waiting   []*member
}

func (s *scanner) scan(ctx context.Context) error {
	check, err := s.each(ctx, func(m *member) error { return s.take(ctx, m) })
	if err != nil && !errors.Is(err, fault.ErrDamaged) {
		return err
	}
	if s.builder.SetCheck(check); err != nil {
		s.builder.Damage(err)
	}
	if s.unchecked {
		s.builder.Note("some members have no CRC-32, as when BLAKE2 takes its place, so damage to them cannot be seen")
	}
	return s.flush(ctx)
}

func (s *scanner) take(ctx context.Context, m *member) error {
	e := &m.entry
	if m.isCompressed() && !m.solid || s.run.End == 0 {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	if m.isCompressed() && e.Flags&members.Cut == 0 {
		if s.run.End == 0 {
			s.run.Start = e.Offset
		}
		if s.encrypted = s.encrypted || e.Method&solid.Encrypted != 0; s.encrypted {
			e.Method |= solid.Encrypted
		}
		e.Stored = s.run.Size
		s.run.End, s.run.Size, s.run.Window = m.end, s.run.Size+e.Size, max(s.run.Window, m.window)
		if s.run.Size > maxSize {
			return source.Unsupportedf(s.src, "its members claim more than %d bytes", int64(maxSize))
		}
	}
	s.unchecked = s.unchecked || e.Size > 0 && m.link == 0 && e.Method&(solid.HasCRC|solid.Encrypted) == 0
	s.waiting = append(s.waiting, m)
	return nil
}

func (s *scanner) flush(ctx context.Context) error {
	for _, m := range s.waiting {
		switch extra := s.run.describe(); {
		case m.isOldVersion:
			s.builder.LeaveOut(m.name, "it is an earlier version of a file")
		case m.link == linkHard || m.link == linkCopy:
			s.builder.Link(m.name, m.target)
		case m.link != 0:
			m.entry.Type = members.Symlink
			s.builder.Add(m.name, m.entry, m.target)
		default:
			if !m.isCompressed() {
				extra = describeStored(m.pieces)
			}
			if err := s.reader.Add(ctx, s.builder, m.name, m.entry, extra); err != nil {
				return err
			}
		}
	}
	s.run, s.encrypted, s.waiting = run{}, false, s.waiting[:0]
	return nil
}
