package zip

import (
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// The Archive Utility of macOS, and ditto, write files past 4 GiB without zip64:
// each offset and size keeps its low 32 bits. Their members lie end to end, in
// the order of the central directory, which is what gives the high bits back.
const (
	wrap = 1 << 32
	// maxRatio is the most that deflate can shrink anything by.
	maxRatio = 1032
)

// atOrAfter returns the first number from least on whose low 32 bits are those of low.
func atOrAfter(low, least int64) int64 { return least + int64(uint32(low-least)) }

// eachMember is each, with the true offsets and sizes. If they have wrapped, a
// stored size is known only from the next offset, so the visits lag by one.
func (d directory) eachMember(ctx context.Context, src source.Source, visit func(*record) error) error {
	if !d.wrapped {
		return d.each(ctx, src, func(r *record) error {
			if err := unwrapSize(ctx, src, r); err != nil {
				return err
			}
			return visit(r)
		})
	}
	var end int64
	err := d.each(ctx, src, func(r *record) error {
		end = atOrAfter(r.offset, end) + localSize + r.stored
		return nil
	})
	if err != nil {
		return err
	}
	// What the sizes leave unexplained lies in members of 4 GiB or more. Only
	// while there is any must headers be read to find them.
	spare := (d.offset - end) / wrap

	var last *record
	settle := func(next int64, isHeader func(off int64) (bool, error)) (int64, error) {
		if last == nil {
			return next, nil
		}
		for next = atOrAfter(next, last.offset+localSize+last.stored); spare > 0; spare-- {
			if found, err := isHeader(next); err != nil {
				return 0, err
			} else if found {
				break
			}
			next, last.stored = next+wrap, last.stored+wrap
			if last.method == methodStored {
				last.size += wrap
			}
		}
		if next > d.offset {
			return 0, source.Damagedf(src, d.offset, "the central directory is malformed, so members may be missing")
		}
		if err := unwrapSize(ctx, src, last); err != nil {
			return 0, err
		}
		return next, visit(last)
	}
	err = d.each(ctx, src, func(r *record) (err error) {
		own := r.clone()
		own.offset, err = settle(r.offset, func(off int64) (bool, error) { return isHeaderOf(ctx, src, off, r.name) })
		last = own
		return err
	})
	if err == nil {
		_, err = settle(d.offset, func(off int64) (bool, error) { return off == d.offset, nil })
	}
	return err
}

func isHeaderOf(ctx context.Context, src source.Source, off int64, name []byte) (bool, error) {
	b, err := source.Probe(ctx, src, off, localSize+int64(len(name)))
	return err == nil && hasMagic(b, localMagic) && string(b[localSize:]) == string(name), err
}

// unwrapSize mends a size that is too small for the member's compressed bytes.
func unwrapSize(ctx context.Context, src source.Source, r *record) error {
	if r.size >= wrap || r.stored <= r.size+r.size/4+maxField && r.stored < wrap || r.field(tagZip64) != nil {
		return nil
	}
	e := r.entry()
	size, err := inflatedSize(ctx, src, &e)
	r.size = max(r.size, size)
	return err
}

// inflatedSize decodes a member whose size may have wrapped. It returns the true
// size if that fits the recorded bits and the CRC-32, and else 0.
func inflatedSize(ctx context.Context, src source.Source, e *members.Entry) (int64, error) {
	if codecs[e.Method] != stream.Deflate || e.Stored < wrap/maxRatio {
		return 0, nil
	}
	var size int64
	sum := crc32.NewIEEE()
	length, err := headerLength(ctx, src, e.Offset)
	if err == nil {
		size, err = io.Copy(sum, stream.NewReader(stream.Deflate, io.NewSectionReader(source.ReaderAt(ctx, src), e.Offset+length, e.Stored)))
	}
	if errors.Is(err, fault.ErrDamaged) || err == nil && (sum.Sum32() != e.Check || uint32(size) != uint32(e.Size)) {
		return 0, nil
	}
	return size, err
}

// explain words the failure of a member that is intact, but shrank so well that
// nothing showed its size to have wrapped. Any other error passes.
func (m *member) explain(ctx context.Context, err error) error {
	if !errors.Is(err, fault.ErrDamaged) {
		return err
	}
	found, ok := m.archive.inflated.Load(m.Number)
	if !ok {
		size, sizeErr := inflatedSize(ctx, m.Index.Source, m.Entry())
		if sizeErr != nil {
			return sizeErr
		}
		found, _ = m.archive.inflated.LoadOrStore(m.Number, size)
	}
	if size := found.(int64); size > m.Size() {
		return source.Unsupportedf(m, "it holds %d bytes, but the zip file records %d, as macOS does past 4 GiB; "+
			"extract it with ditto, or pack it again with zip", size, m.Size())
	}
	return err
}
