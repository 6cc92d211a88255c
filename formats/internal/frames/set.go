package frames

import (
	"context"
	"sort"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Set gathers where frames lie. It is the source of their stored bytes end to
// end, which it lends from the files with the gaps left out.
type Set struct {
	series Series
	size   int64 // of one stored frame
	runs   []Run
	ends   []int64 // the frames up to and including each run
	unpack func(dst, stored []byte) error
	why    string
}

// A Run is Count frames in one file. The first one's pixels lie at Offset.
type Run struct {
	File                  source.Source
	Offset, Stride, Count int64
}

// New starts a set of frames that the header in file describes.
func New(file source.Source, t dtype.Type, shape ...int64) (*Set, error) {
	size, ok := product(shape, int64(t.Size))
	if !ok {
		return nil, fault.Damagedf("%s: its header gives frames the impossible shape %s", file.Name(), pyliteral.Tuple(shape))
	}
	traits := source.TraitsOf(file)
	traits.Sequential = false
	return &Set{series: Series{Name: file.Name(), Type: t, Shape: shape, Traits: traits}, size: size}, nil
}

// Packed says that a frame is stored as size bytes, which unpack turns into its
// pixels, and why. An error from unpack is damage. Call it before adding frames.
func (s *Set) Packed(why string, size int64, unpack func(dst, stored []byte) error) {
	s.why, s.size, s.unpack = why, size, unpack
}

// FrameSize is how many bytes a frame is stored as.
func (s *Set) FrameSize() int64 { return s.size }

// Count is how many frames were added.
func (s *Set) Count() int64 { return s.series.Count }

// Warn notes something that opening found.
func (s *Set) Warn(err error) { s.series.Warnings = append(s.series.Warnings, err) }

// Fit returns the frames that file has room for from offset on, each between a
// header and a footer of these lengths.
func (s *Set) Fit(file source.Source, offset, header, footer int64) Run {
	stride := header + s.size + footer
	return Run{File: file, Offset: offset + header, Stride: stride, Count: max(file.Size()-offset, 0) / stride}
}

// Add appends a run.
func (s *Set) Add(run Run) {
	if run.Count > 0 {
		s.series.Count += run.Count
		s.runs, s.ends = append(s.runs, run), append(s.ends, s.series.Count)
	}
}

// AddAll appends all that Fit finds, and reports whether the file ends with a
// whole frame. If not, that is a warning.
func (s *Set) AddAll(file source.Source, offset, header, footer int64) (whole bool) {
	run := s.Fit(file, offset, header, footer)
	s.Add(run)
	end := offset + run.Count*run.Stride
	if end != file.Size() {
		s.Warn(source.Damagedf(file, end, "it ends inside a frame of %d bytes, which is left out", run.Stride))
	}
	return end == file.Size()
}

// AddLost keeps the places of count frames whose reads fail with err, so that
// later frames stay where they belong.
func (s *Set) AddLost(count int64, err error) {
	if count > 0 {
		s.Warn(err)
		s.Add(Run{File: source.Broken(s.series.Name, s.size, err), Count: count})
	}
}

// ReadHeader fills p from off bytes before a frame's pixels.
func (s *Set) ReadHeader(ctx context.Context, frame int64, p []byte, off int64) error {
	file, at := s.locate(frame)
	return source.ReadFull(ctx, file, p, at-off)
}

// Array shows the frames as the scan, or along one axis if they are too few.
func (s *Set) Array(rt *resources.Runtime, scan Scan, attrs value.Object) (*formats.Array, error) {
	series := s.series
	if series.Count > maxBytes/s.size {
		return nil, fault.Damagedf("%s: %d frames are more than any file holds", series.Name, series.Count)
	}
	if s.unpack == nil {
		series.stored = s
	} else {
		series.Decode, series.Traits.Decoded = s.decode, s.why
	}
	return series.Array(rt, scan, attrs)
}

func (s *Set) decode(ctx context.Context, frame int64, dst []byte) error {
	file, at := s.locate(frame)
	return source.View(ctx, file, at, s.size, func(stored []byte) error {
		if err := s.unpack(dst, stored); err != nil {
			return source.Damagedf(file, at, "frame %d: %w", frame, err)
		}
		return nil
	})
}

func (s *Set) locate(frame int64) (file source.Source, offset int64) {
	i := sort.Search(len(s.ends), func(i int) bool { return s.ends[i] > frame })
	run := &s.runs[i]
	return run.File, run.Offset + (frame-s.ends[i]+run.Count)*run.Stride
}

// Name implements source.Source.
func (s *Set) Name() string { return s.series.Name }

// Size implements source.Source.
func (s *Set) Size() int64 { return s.series.Count * s.size }

// ReadAt implements source.Source.
func (s *Set) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, s, p, off)
}

// Traits implements source.Described.
func (s *Set) Traits() source.Traits { return s.series.Traits }

// Lend implements source.Lender.
func (s *Set) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return s.each(off, n, false, func(src source.Source, off int64, n int64) error { return loan.Borrow(ctx, src, off, n) })
}

// Prefetch implements source.Prefetcher.
func (s *Set) Prefetch(off, n int64) {
	_ = s.each(off, min(n, s.Size()-off), true, func(file source.Source, off, n int64) error {
		source.Prefetch(file, off, n)
		return nil
	})
}

// each visits the pieces of files that a range covers. With gaps, a piece runs
// over what lies between the frames too.
func (s *Set) each(off, n int64, gaps bool, visit func(file source.Source, off, n int64) error) error {
	i := sort.Search(len(s.ends), func(i int) bool { return s.ends[i]*s.size > off })
	for n > 0 {
		run, end := &s.runs[i], s.ends[i]*s.size
		start := end - run.Count*s.size
		place := func(off int64) int64 { return run.Offset + (off-start)/s.size*run.Stride + off%s.size }
		take := min(n, s.size-off%s.size)
		if gaps || run.Stride == s.size {
			take = min(n, end-off)
		}
		if err := visit(run.File, place(off), max(place(off+take-1)+1-place(off), 0)); err != nil {
			return err
		}
		if off, n = off+take, n-take; off == end {
			i++
		}
	}
	return nil
}
