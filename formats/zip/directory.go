package zip

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/arrayfs/arrayfs/formats/internal/crc"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A zip file ends in its central directory and the records that locate it. All
// is little-endian; see PKWARE's APPNOTE.TXT, section 4.3.
//
//	end record       zip64 locator    zip64 end record   central header
//	0  "PK\5\6"      0  "PK\6\7"      0  "PK\6\6"        0  "PK\1\2"
//	4  2 disk        8  8 offset of   16 4 disk          5  1 system
//	10 2 members          the zip64   32 8 members       8  22 as in a local header from 6
//	12 4 size             end record  40 8 size          30 2 extra length
//	16 4 offset      16 4 disks       48 8 offset        32 2 comment length
//	20 2 comment                                         38 4 attributes
//	     length                                          42 4 local header's offset
//	                                                     46 name, extra, comment
const (
	endMagic, endSize         = "PK\x05\x06", 22
	locatorMagic, locatorSize = "PK\x06\x07", 20
	end64Magic, end64Size     = "PK\x06\x06", 56
	centralMagic, centralSize = "PK\x01\x02", 46

	// maxField is the length of the longest name, extra field or comment.
	maxField = 1<<16 - 1
)

var le = binary.LittleEndian

func hasMagic(b []byte, magic string) bool { return bytes.HasPrefix(b, []byte(magic)) }

// A directory says where the central directory is.
type directory struct {
	offset, size int64
	count        uint64
	// shift is the length of what was put before the archive, which its offsets leave out.
	shift int64
	// wrapped is set where offsets have lost their high bits.
	wrapped bool
	// starts says where each part of a split zip file begins.
	starts []int64
}

func findDirectory(ctx context.Context, src source.Source) (directory, error) {
	var dir directory
	start := max(0, src.Size()-(end64Size+locatorSize+endSize+maxField))
	err := source.View(ctx, src, start, src.Size()-start, func(tail []byte) error {
		// The last magic may be part of a comment.
		for at := len(tail) - endSize + len(endMagic); at > 0; {
			if at = bytes.LastIndex(tail[:at], []byte(endMagic)); at < 0 {
				break
			}
			var found bool
			var err error
			if dir, found, err = parseEnd(ctx, src, tail[:at+endSize], start); found || err != nil {
				return err
			}
		}
		dir = directory{}
		return source.Damagedf(src, src.Size(), "it has no central directory, so it is likely cut short and members may be missing; fetch or copy it again")
	})
	return dir, err
}

// parseEnd reads the end record that tail ends in. tail lies at start in src.
func parseEnd(ctx context.Context, src source.Source, tail []byte, start int64) (dir directory, found bool, err error) {
	at := len(tail) - endSize
	end := tail[at:]
	disk, count, size, offset := uint32(le.Uint16(end[4:])), uint64(le.Uint16(end[10:])), uint64(le.Uint32(end[12:])), uint64(le.Uint32(end[16:]))
	firstDisk, endsFile := uint32(le.Uint16(end[6:])), start+int64(len(tail))+int64(le.Uint16(end[20:])) == src.Size()
	if at64 := at - locatorSize - end64Size; at64 >= 0 && hasMagic(tail[at-locatorSize:], locatorMagic) && hasMagic(tail[at64:], end64Magic) {
		at, end = at64, tail[at64:]
		disk, count, size, offset = le.Uint32(end[16:]), le.Uint64(end[32:]), le.Uint64(end[40:]), le.Uint64(end[48:])
		firstDisk = le.Uint32(end[20:])
	}
	starts := partStarts(src)
	switch {
	case starts == nil && disk != 0 && firstDisk <= disk && size > 0 && endsFile:
		return dir, false, errSplit(src, disk)
	case starts != nil && int(firstDisk) < len(starts):
		offset += uint64(starts[firstDisk])
	}
	before := uint64(start) + uint64(at)
	if size > before || count > size/centralSize {
		return dir, false, nil
	}
	dir = directory{offset: int64(before - size), size: int64(size), count: count, starts: starts}
	if size > 0 {
		magic, err := source.Read(ctx, src, dir.offset, int64(len(centralMagic)))
		if err != nil || !hasMagic(magic, centralMagic) {
			return dir, false, err
		}
	}
	if offset > uint64(dir.offset) || starts != nil && offset != uint64(dir.offset) {
		return dir, false, nil
	}
	dir.shift = dir.offset - int64(offset)
	if dir.shift == 0 {
		return dir, true, nil
	}
	magic, err := source.Read(ctx, src, 0, int64(len(localMagic)))
	if err != nil || !hasMagic(magic, localMagic) {
		return dir, err == nil, err
	}
	if dir.shift%wrap == 0 && hasMagic(end, endMagic) {
		dir.shift, dir.wrapped = 0, true
		return dir, true, nil
	}
	// A cut file may end in a zip file that it stores, whose directory is not its own.
	inside, err := isInsideMember(ctx, src, dir.shift)
	return dir, err == nil && !inside, err
}

// checksum returns the CRC-32 of the central directory.
func (d directory) checksum(ctx context.Context, src source.Source) (uint32, error) {
	source.Prefetch(src, d.offset, d.size)
	return crc.Update(ctx, 0, src, d.offset, d.offset+d.size)
}

// place makes the offset of a member in a part of a split zip file count from the first part.
func (d directory) place(r *record, disk uint16) bool {
	if int(disk) < len(d.starts) {
		r.offset += d.starts[disk]
	}
	return d.starts == nil || int(disk) < len(d.starts)
}

// each visits the central headers. The record is valid during the call.
func (d directory) each(ctx context.Context, src source.Source, visit func(*record) error) error {
	source.Prefetch(src, d.offset, d.size)
	in := bufio.NewReaderSize(io.NewSectionReader(source.ReaderAt(ctx, src), d.offset, d.size), int(min(d.size, 4*maxField)))
	var r record
	var count uint64
	for off := d.offset; off < d.offset+d.size; count++ {
		b, err := in.Peek(centralSize)
		if err == nil && hasMagic(b, centralMagic) {
			b, err = in.Peek(centralSize + int(le.Uint16(b[28:])) + int(le.Uint16(b[30:])) + int(le.Uint16(b[32:])))
		}
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if err != nil || !hasMagic(b, centralMagic) || !r.parseCentral(b) || !d.place(&r, le.Uint16(b[34:])) || r.offset > d.offset-d.shift {
			return source.Damagedf(src, off, "the central directory is malformed, so members may be missing")
		}
		r.offset += d.shift
		if err := visit(&r); err != nil {
			return err
		}
		_, _ = in.Discard(len(b)) // They were just peeked.
		off += int64(len(b))
	}
	// Writers without zip64 let the count wrap, or stop it at its largest value.
	if uint16(count) != uint16(d.count) && (d.count != maxField || count < maxField) {
		return source.Damagedf(src, d.offset, "the central directory holds %d members of %d, so some may be missing", count, d.count)
	}
	return nil
}
