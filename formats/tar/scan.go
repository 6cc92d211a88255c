package tar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxExtended bounds a pax header or a long name.
	maxExtended = 16 << 20
	// maxOffset keeps sums of offsets and sizes from overflowing.
	maxOffset = 1 << 60
	// An excerpt has at least this many members, and bytes.
	excerptMembers, excerptBytes = 64, 2 << 20
)

// A scanner makes one pass over a tar and adds its members to a builder.
type scanner struct {
	builder   *members.Builder
	window    *window
	stopAtEnd bool // of the first of several joined tars
	metLone   bool
	known     knownMembers
	// atExcerpt, unless nil, is what scan returns once it has read enough for a summary.
	atExcerpt func() error

	off   int64  // of the next block
	start int64  // of the current member's first header
	check uint32 // the CRC-32C of all from start to off

	global, local overrides
	name          []byte
}

// errEnd ends a scan that has nothing more to report.
var errEnd = errors.New("end of the archive")

func (s *scanner) scan(ctx context.Context) error {
	for count := 0; ; count++ {
		if s.atExcerpt != nil && count >= excerptMembers && s.off >= excerptBytes {
			return s.atExcerpt()
		}
		switch err := s.next(ctx); {
		case err == nil:
		case errors.Is(err, errEnd):
			return nil
		case errors.Is(err, fault.ErrDamaged) && !s.window.failed(err):
			s.builder.Damage(err)
			return nil
		default:
			return err
		}
	}
}

func (s *scanner) damagedf(off int64, format string, args ...any) error {
	return source.Damagedf(s.window.src, off, format, args...)
}

// cut words an early end. Any other error passes.
func (s *scanner) cut(err error, where string) error {
	if errors.Is(err, io.EOF) {
		return s.damagedf(s.start, "the archive is cut short %s; fetch or copy it again", where)
	}
	return err
}

// take returns the next n bytes of headers, and moves on to a whole block.
func (s *scanner) take(ctx context.Context, n int64) ([]byte, error) {
	b, err := s.window.at(ctx, s.off, int(wholeBlocks(n)))
	if errors.Is(err, io.EOF) && len(b) == 0 && s.off == s.start {
		return nil, s.cut(err, "or lacks its end marker")
	}
	if err != nil {
		return nil, s.cut(err, "in a header")
	}
	s.off += int64(len(b))
	s.check = crc32.Update(s.check, castagnoli, b)
	return b[:n], nil
}

// next reads all the headers of one member, and skips its data.
func (s *scanner) next(ctx context.Context) error {
	for s.takeKnown() {
	}
	s.start, s.check = s.off, 0
	s.local.reset(&s.global)
	for {
		block, err := s.take(ctx, blockSize)
		if err != nil {
			return err
		}
		h, at := (*header)(block), s.off-blockSize
		size, sound := h.size()
		switch summed := h.hasChecksum(); {
		case !summed && h.isZero() && at == s.start:
			return s.afterZeros(ctx)
		case !summed:
			return s.damagedf(at, "a header fails its checksum, so the members from here on are left out")
		case !sound && !s.local.hasSize:
			return s.damagedf(at, "a header's size is no number, so the members from here on are left out")
		}
		switch flag := h.typeflag(); flag {
		case typePaxGlobal:
			return s.extend(ctx, flag, size)
		case typePax, typeSolarisPax, typeLongName, typeLongLink, typeSolarisACL:
			if err := s.extend(ctx, flag, size); err != nil {
				return err
			}
		default:
			if s.local.hasSize {
				size = s.local.size
			}
			return s.add(ctx, h, size)
		}
	}
}

// extend reads the data of a header that describes those after it.
func (s *scanner) extend(ctx context.Context, flag byte, size int64) error {
	at := s.off - blockSize
	if size < 0 || size > maxExtended {
		return source.Unsupportedf(s.window.src, "offset %d: an extended header of %d bytes is past the limit of %d", at, size, maxExtended)
	}
	data, err := s.take(ctx, size)
	if err != nil {
		return err
	}
	sound := true
	switch flag {
	case typeLongName:
		s.local.longName = append(s.local.longName[:0], untilNUL(data)...)
	case typeLongLink:
		s.local.longLink = append(s.local.longLink[:0], untilNUL(data)...)
	case typePaxGlobal:
		sound = s.global.parse(data)
	case typePax, typeSolarisPax:
		sound = s.local.parse(data)
	}
	if !sound {
		return s.damagedf(at, "a pax header is malformed, so the members from here on are left out")
	}
	return nil
}

// add adds the member whose last header is h. It reads h before anything else.
func (s *scanner) add(ctx context.Context, h *header, size int64) error {
	o := &s.local
	s.name = h.appendName(s.name[:0])
	name, target := firstOf(o.sparseName, o.path, o.longName, s.name), firstOf(o.linkPath, o.longLink, h.linkname())
	e := members.Entry{Size: size, Perm: h.perm(), ModTime: members.Nanoseconds(h.mtime(), 0)}
	if o.hasTime {
		e.ModTime = o.modTime
	}
	if size > maxOffset-s.off {
		return s.damagedf(s.start, "a member claims %d bytes, so the members from here on are left out", size)
	}
	switch flag := h.typeflag(); {
	case flag == typeHardLink:
		s.builder.Link(name, target)
	case flag == typeSymlink:
		e.Type, e.Offset, e.Stored, e.Check = members.Symlink, s.off, s.off-s.start, s.check
		s.builder.Add(name, e, target)
	case flag == typeCharacter || flag == typeBlock || flag == typeFIFO:
		s.builder.LeaveOut(name, "it is a device or a FIFO")
	case flag == typeDirectory:
		e.Type = members.Directory
		s.builder.Add(name, e, nil)
	case flag == typeVolumeLabel || flag == typeRenames || flag == typeSolarisAttr:
		return s.skip(ctx, size)
	case flag == typeContinued:
		s.builder.LeaveOut(name, "it begins in another volume")
		return s.skip(ctx, size)
	case flag == typeDumpDir || bytes.HasSuffix(name, []byte("/")):
		e.Type = members.Directory
		s.builder.Add(name, e, nil)
		return s.skip(ctx, size)
	default:
		return s.addFile(ctx, h, name, e)
	}
	return nil
}

func firstOf(names ...[]byte) []byte {
	for _, name := range names {
		if len(name) > 0 {
			return name
		}
	}
	return nil
}

func (s *scanner) addFile(ctx context.Context, h *header, name []byte, e members.Entry) error {
	stored := e.Size
	var extents []byte
	if h.typeflag() == typeSparse || s.local.isSparse() {
		var err error
		if e.Size, stored, extents, err = s.readSparse(ctx, h, stored); err != nil {
			return err
		}
		e.Method = sparse
	}
	e.Offset, e.Stored, e.Check = s.off, s.off-s.start, s.check
	err := s.skip(ctx, stored)
	if err != nil {
		e.Flags = members.Cut
	}
	s.builder.Add(name, e, extents)
	return err
}

// skip moves past a member's data, and fails unless its last byte is there.
func (s *scanner) skip(ctx context.Context, size int64) error {
	if size == 0 {
		return nil
	}
	if _, err := s.window.at(ctx, s.off+size-1, 1); err != nil {
		return s.cut(err, "in a member")
	}
	s.off += wholeBlocks(size)
	return nil
}

// afterZeros goes on from a block of zeros. Reading to the very end also makes a
// compressed stream meet its checksum.
func (s *scanner) afterZeros(ctx context.Context) error {
	for {
		block, err := s.window.at(ctx, s.off, blockSize)
		switch zeros := bytes.Equal(block, zeroBlock[:len(block)]); {
		case zeros && err == nil:
			s.off += blockSize
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case zeros:
			return errEnd
		}
		// A header that is cut or damaged still has its magic.
		isHeader := len(block) == blockSize && (*header)(block).hasChecksum() || hasMagic(block)
		if s.off == s.start+blockSize {
			lone := s.damagedf(s.start, "a lone block of zeros stands where a header should, so members may be missing")
			if s.stopAtEnd || !isHeader {
				return lone
			}
			s.reportLone(lone)
		}
		switch {
		case !isHeader:
			s.builder.NoteUnread(fmt.Sprintf("offset %d: the data after the end marker is no tar, and is left out", s.off))
		case s.stopAtEnd:
			s.builder.Note("another tar follows the end marker, and --ignore-zeros=false leaves it out")
		default:
			return nil
		}
		return s.finishStream(ctx)
	}
}

// reportLone reports the first lone block, so that their number cannot swell the summary.
func (s *scanner) reportLone(err error) {
	if !s.metLone {
		s.builder.Damage(err)
	}
	s.metLone = true
}

var zeroBlock header

// finishStream reads what is left of a compressed stream, whose checksum and
// index are complete only at its end.
func (s *scanner) finishStream(ctx context.Context) error {
	if src := s.window.src; source.TraitsOf(src).Decoded != "" {
		if _, err := s.window.at(ctx, src.Size()-1, 1); err != nil {
			return err
		}
	}
	return errEnd
}
