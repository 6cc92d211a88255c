package zip

import (
	"bytes"
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A member that was written to a pipe has its CRC-32, compressed size and size in
// a descriptor after its data. The sizes take 8 bytes each in zip64, and else 4.
const (
	descriptorMagic = "PK\x07\x08"
	maxDescriptor   = 24
	// A search for one reads ever more, within these bounds.
	minSearch, maxSearch = 4 << 10, 1 << 20
)

// walk visits the members whose local headers follow each other from off.
func walk(ctx context.Context, src source.Source, off int64, visit func(*record) error) error {
	err := eachLocal(ctx, src, off, func(r *record, _ int64) error { return visit(r) })
	if errors.Is(err, fault.ErrDamaged) {
		return nil // The lack of a directory is reported already.
	}
	return err
}

var errStop = errors.New("stop")

// isInsideMember reports whether off lies in a member that a walk from the start meets.
func isInsideMember(ctx context.Context, src source.Source, off int64) (bool, error) {
	err := eachLocal(ctx, src, 0, func(r *record, end int64) error {
		if r.offset < off && off < end {
			return errStop
		}
		return nil
	})
	if errors.Is(err, errStop) || errors.Is(err, fault.ErrDamaged) {
		return errors.Is(err, errStop), nil
	}
	return false, err
}

// eachLocal visits each member and where it ends, until damage stops it.
func eachLocal(ctx context.Context, src source.Source, off int64, visit func(r *record, end int64) error) error {
	for {
		length, err := headerLength(ctx, src, off)
		if err != nil {
			return err
		}
		header, err := source.Read(ctx, src, off, length)
		if err != nil {
			return err
		}
		var r record
		if !r.parseShared(header[6:], header[localSize:], 0) {
			return source.Damagedf(src, off, "a member's sizes are out of range")
		}
		r.offset, off = off, off+length
		var trailer int64
		if r.flags&flagDescriptor != 0 {
			if trailer, err = findDescriptor(ctx, src, off, &r); err != nil {
				return err
			}
		}
		r.cut = r.cut || r.stored > src.Size()-off
		off += r.stored + trailer
		if err := visit(&r, off); err != nil {
			return err
		}
	}
}

// findDescriptor completes r from the first descriptor after start that gives
// its own distance from start, and returns its length. With none, r is cut.
func findDescriptor(ctx context.Context, src source.Source, start int64, r *record) (length int64, err error) {
	for off, step := start, int64(minSearch); off < src.Size(); off, step = off+step, min(2*step, maxSearch) {
		err := source.View(ctx, src, off, min(step+maxDescriptor+2, src.Size()-off), func(b []byte) error {
			for at := 0; length == 0; at++ {
				next := bytes.Index(b[at:], []byte(descriptorMagic))
				if at += next; next < 0 || int64(at) >= step {
					break
				}
				length = r.takeDescriptor(b[at:], off+int64(at)-start)
			}
			return nil
		})
		if err != nil || length > 0 {
			return length, err
		}
	}
	// Its size is unknown. It must not be 0, or no read would meet the error.
	r.cut, r.stored = true, src.Size()-start
	r.size = max(r.size, r.stored, 1)
	return 0, nil
}

// takeDescriptor returns the length of the descriptor that b begins with, or 0
// unless it gives the compressed size stored and a header or the end follows.
func (r *record) takeDescriptor(b []byte, stored int64) int64 {
	endsAt := func(n int) bool {
		if len(b) < n {
			return false
		}
		next := string(b[n:min(n+2, len(b))])
		return next == "PK"[:len(next)]
	}
	switch {
	case endsAt(24) && le.Uint64(b[8:]) == uint64(stored) && le.Uint64(b[16:]) <= maxSize:
		r.crc, r.stored, r.size = le.Uint32(b[4:]), stored, int64(le.Uint64(b[16:]))
		return 24
	case endsAt(16) && int64(le.Uint32(b[8:])) == stored && (r.field(tagZip64) == nil || len(b) > 16):
		r.crc, r.stored, r.size = le.Uint32(b[4:]), stored, int64(le.Uint32(b[12:]))
		return 16
	}
	return 0
}
