package tfrecord

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The saved index has two sections:
//
//	summary  uint64 count of whole records; uint64 offset where they end; why
//	         the rest is unreadable, as text, if there is a rest
//	offsets  an int64 for the start of each whole record, and one for their end
//
// Version 1 has the same layout, but may have taken a failed request for damage.
var indexKind = index.Kind{Name: "tfrecord", Version: 2, Keeps: func(summary []byte) bool { return len(summary) == summarySize }}

const (
	summarySize    = 16
	offsetsSection = 1

	// windowSize is how much one read of a scan takes among small records.
	windowSize = 256 << 10
	// skipSize is the payload from which reading just the headers is faster.
	skipSize = 16 << 10
	// maxOffset keeps sums of offsets and lengths from overflowing.
	maxOffset = 1 << 61
)

func readSummary(src source.Source, summary []byte) (count int64, damage, err error) {
	if len(summary) < summarySize || binary.LittleEndian.Uint64(summary) > maxOffset {
		return 0, nil, index.Stale(src.Name())
	}
	count = int64(binary.LittleEndian.Uint64(summary))
	if why := summary[summarySize:]; len(why) > 0 {
		end := int64(binary.LittleEndian.Uint64(summary[8:]))
		damage = source.Damagedf(src, end, "record %d %s, so only the %d before it can be read; fetch or copy the file again", count, why, count)
	}
	return count, damage, nil
}

// extent returns where record i starts and the length of its payload.
func (f *file) extent(ctx context.Context, i int64) (start, size int64, err error) {
	sections, err := f.index.Sections(ctx)
	if err != nil {
		return 0, 0, err
	}
	if len(sections) > offsetsSection {
		if offsets := index.Slice[int64](sections[offsetsSection]); i+1 < int64(len(offsets)) {
			start, end := offsets[i], offsets[i+1]
			if 0 <= start && start < end && end-start >= headerSize+footerSize {
				return start, end - start - headerSize - footerSize, nil
			}
		}
	}
	return 0, 0, index.Stale(f.src.Name())
}

func buildIndex(ctx context.Context, src source.Source, meter *progress.Meter) ([][]byte, error) {
	s := scanner{src: src, offsets: []int64{0}, buffer: make([]byte, windowSize)}
	// A stream reports its own progress, and its size would cost a pass.
	if s.sequential = source.TraitsOf(src).Sequential; !s.sequential {
		s.meter = meter
		meter.Expect(src.Size())
		defer func() { meter.Add(src.Size() - s.end()) }()
	}
	why, err := s.scan(ctx)
	if errors.Is(err, fault.ErrDamaged) && source.TraitsOf(src).Decoded != "" {
		why = "lies where the compressed stream is cut short or damaged"
	} else if err != nil {
		return nil, err
	}
	summary := binary.LittleEndian.AppendUint64(nil, uint64(len(s.offsets)-1))
	summary = binary.LittleEndian.AppendUint64(summary, uint64(s.end()))
	return [][]byte{append(summary, why...), index.Bytes(s.offsets)}, nil
}

// A scanner finds the records in one pass, from their headers alone.
type scanner struct {
	src        source.Source
	sequential bool
	meter      *progress.Meter
	offsets    []int64

	buffer   []byte
	window   []byte // the part of buffer that was read
	windowAt int64
	past     error // what follows the window: nil, io.EOF or a failure
}

func (s *scanner) end() int64 { return s.offsets[len(s.offsets)-1] }

// scan stops at the end, or at the first record that is not whole and says why.
func (s *scanner) scan(ctx context.Context) (why string, err error) {
	const cut = "is cut short"
	for ahead := windowSize; ; {
		start := s.end()
		header, err := s.peek(ctx, start, headerSize, ahead)
		switch {
		case errors.Is(err, io.EOF) && len(header) == 0:
			return "", nil
		case errors.Is(err, io.EOF):
			return cut, nil
		case err != nil:
			return "", err
		}
		size, ok := payloadSize(header)
		if !ok {
			return "has a length that fails its checksum", nil
		}
		if size > maxOffset {
			return cut, nil
		}
		if ahead = windowSize; size >= skipSize && !s.sequential {
			ahead = footerSize + headerSize
		}
		footer := start + headerSize + int64(size)
		if _, err := s.peek(ctx, footer, footerSize, ahead); errors.Is(err, io.EOF) {
			return cut, nil
		} else if err != nil {
			return "", err
		}
		s.offsets = append(s.offsets, footer+footerSize)
		s.meter.Add(footer + footerSize - start)
	}
}

// peek returns n bytes at off, or fewer and the reason. Where it has to read,
// it takes ahead bytes. Offsets never go back.
func (s *scanner) peek(ctx context.Context, off int64, n, ahead int) ([]byte, error) {
	held := s.window[min(off-s.windowAt, int64(len(s.window))):]
	if len(held) < n && s.past == nil {
		kept := copy(s.buffer, held)
		got, err := s.src.ReadAt(ctx, s.buffer[kept:ahead], off+int64(kept))
		if got == 0 && err != nil && !errors.Is(err, io.EOF) && ahead > n {
			// The failure may lie further on than what is needed.
			got, err = s.src.ReadAt(ctx, s.buffer[kept:n], off+int64(kept))
		}
		s.window, s.windowAt, s.past = s.buffer[:kept+got], off, err
		held = s.window
	}
	if len(held) < n {
		return held, s.past
	}
	return held[:n], nil
}
