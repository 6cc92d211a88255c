package tar

import (
	"bytes"
	"context"
	"encoding/binary"
	"sort"

	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A sparse member stores only its extents, one after the other. Their map is in
// the pax header (0.0, 0.1), in decimal lines before the data (1.0), or, for
// typeflag S, in the header and then in blocks of 21 extents and an isextended
// byte. An extent there is two 12-byte numbers: offset and length.
//
// The table keeps three little-endian uint64 for each: its start and its end in
// the file, and where its bytes lie after Entry.Offset.
const (
	maxExtents    = 1 << 22
	gnuExtentSize = 24
	extentSize    = 24
	// maxDigits bounds a line of a map.
	maxDigits = 20
	// minExtentText is the length of the two shortest lines.
	minExtentText = 4
)

// readSparse reads the map of a member with stored bytes of data. It returns the
// file's size, how many of those bytes are left, and the extents for the table.
func (s *scanner) readSparse(ctx context.Context, h *header, stored int64) (size, left int64, extents []byte, err error) {
	o, before := &s.local, s.off
	switch {
	case h.typeflag() == typeSparse:
		err = s.readGNUMap(ctx, h)
	case o.mapInData:
		err = s.readDecimalMap(ctx, stored)
		stored -= s.off - before
	}
	if err != nil {
		return 0, 0, nil, err
	}
	extents, ok := packExtents(o.sparseMap, o.realSize, stored)
	if !ok || !o.hasRealSize {
		return 0, 0, nil, s.badMap()
	}
	return o.realSize, stored, extents, nil
}

func (s *scanner) badMap() error {
	return s.damagedf(s.start, "a sparse member's map is malformed, so the members from here on are left out")
}

func (s *scanner) longMap() error {
	return source.Unsupportedf(s.window.src, "offset %d: a sparse member is past the limit of %d extents; extract it with tar", s.start, maxExtents)
}

func (s *scanner) readGNUMap(ctx context.Context, h *header) error {
	o := &s.local
	o.realSize, o.hasRealSize = parseNumber(h[483:495])
	fields, more := h[386:482], h[482] != 0
	for {
		for ; len(fields) > 0 && fields[12] != 0; fields = fields[gnuExtentSize:] {
			offset, offsetOK := parseNumber(fields[:12])
			length, lengthOK := parseNumber(fields[12:gnuExtentSize])
			if !offsetOK || !lengthOK {
				return s.badMap()
			}
			if len(o.sparseMap) >= 2*maxExtents {
				return s.longMap()
			}
			o.sparseMap = append(o.sparseMap, offset, length)
		}
		if !more {
			return nil
		}
		block, err := s.take(ctx, blockSize)
		if err != nil {
			return err
		}
		fields, more = block[:504], block[504] != 0
	}
}

func (s *scanner) readDecimalMap(ctx context.Context, stored int64) error {
	end := s.off + stored
	var text []byte
	number := func() (int64, error) {
		for bytes.IndexByte(text, '\n') < 0 {
			if len(text) > maxDigits || s.off+blockSize > end {
				return 0, s.badMap()
			}
			block, err := s.take(ctx, blockSize)
			if err != nil {
				return 0, err
			}
			text = append(text, block...)
		}
		var digits []byte
		digits, text, _ = bytes.Cut(text, []byte("\n"))
		if n, ok := parseDecimal(digits); ok {
			return n, nil
		}
		return 0, s.badMap()
	}
	count, err := number()
	if count > stored/minExtentText {
		return s.badMap()
	} else if count > maxExtents {
		return s.longMap()
	}
	for i := int64(0); i < 2*count && err == nil; i++ {
		var n int64
		n, err = number()
		s.local.sparseMap = append(s.local.sparseMap, n)
	}
	return err
}

// packExtents checks that a map is in order, and fits both the file and its data.
func packExtents(pairs []int64, size, stored int64) (extents []byte, ok bool) {
	if len(pairs)%2 != 0 || size < 0 || size > maxOffset {
		return nil, false
	}
	var end, used int64
	for ; len(pairs) > 0; pairs = pairs[2:] {
		start, length := pairs[0], pairs[1]
		if length == 0 {
			continue
		}
		if start < end || length < 0 || length > size-start || length > stored-used {
			return nil, false
		}
		end = start + length
		for _, n := range [...]int64{start, end, used} {
			extents = binary.LittleEndian.AppendUint64(extents, uint64(n))
		}
		used += length
	}
	return extents, used == stored
}

type sparseMember struct{ members.File }

func (m *sparseMember) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, m, p, off)
}

func (m *sparseMember) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	extents := m.Table.Extra(m.Number)
	field := func(i, k int) int64 { return int64(binary.LittleEndian.Uint64(extents[i*extentSize+8*k:])) }
	count, last := len(extents)/extentSize, off+n
	for i := sort.Search(count, func(i int) bool { return field(i, 1) > off }); i < count && field(i, 0) < last; i++ {
		start, end := max(field(i, 0), off), min(field(i, 1), last)
		hole(loan, start-off)
		if err := loan.Borrow(ctx, m.Index.Source, m.Entry().Offset+field(i, 2)+start-field(i, 0), end-start); err != nil {
			return err
		}
		off = end
	}
	hole(loan, last-off)
	return nil
}

func hole(loan *source.Loan, n int64) {
	if n > 0 {
		clear(loan.Fill(int(n)))
	}
}
