package shaping

import (
	"fmt"
	"math"
	"sort"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/pyliteral"
	"github.com/arrayfs/arrayfs/internal/shapes"
	"github.com/arrayfs/arrayfs/internal/source"
)

func (s *scan) frameSize() int64 { return shapes.Product(s.frame) * int64(s.item.Size) }

// arrange leaves one frame for each position of the scan, zeros where none was stored.
func (s *scan) arrange(offset int64, nav []int64) error {
	size := s.frameSize()
	if nav != nil {
		room := math.MaxInt64 / 4 / max(size, 1)
		for _, length := range nav {
			if length < 1 || length > room {
				return fault.Usagef("--nav-shape %s: each length must be at least 1, and the whole array below 2 EiB", pyliteral.Tuple(nav))
			}
			room /= length
		}
		s.nav = nav
	}
	positions := shapes.Product(s.nav)
	if offset != 0 && (offset >= s.count-s.start || offset <= -positions-s.start) {
		return fault.Usagef("--sync-offset %d leaves no frame of %s in the scan; give an offset from %d to %d",
			offset, s.name, 1-positions-s.start, s.count-s.start-1)
	}
	first := s.start + offset
	before := min(max(-first, 0), positions)
	first = max(first, 0)
	shown := min(s.count-first, positions-before)
	after := positions - before - shown

	if surplus := s.count - first - shown; nav != nil && surplus > 0 {
		s.warnf("--nav-shape %s leaves out the last %d of %d frames", pyliteral.Tuple(nav), surplus, s.count)
	} else if nav != nil && after > 0 {
		s.warnf("--nav-shape %s has no frame for the last %d of %d positions, which are zeros", pyliteral.Tuple(nav), after, positions)
	}
	s.frames = source.Concat(s.name, source.Zeros(before*size), source.Section(s.frames, first*size, shown*size), source.Zeros(after*size))
	s.count, s.start = positions, 0
	return nil
}

func (s *scan) warnf(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Errorf("%s: %s", s.name, fmt.Sprintf(format, args...)))
}

// keep leaves the positions where the mask at location is true, as one axis.
func (s *scan) keep(location string) error {
	mask, err := s.load("--roi", location)
	if mask == nil {
		return err
	}
	if !sameShape(mask.Shape(), s.nav) {
		return wrongShape("--roi", mask, "the scan", s.nav)
	}
	marked, err := readMask("--roi", mask)
	if err != nil {
		return err
	}
	size, kept := s.frameSize(), int64(0)
	region := &region{frames: s.frames}
	for i, keep := range marked {
		if !keep {
			continue
		}
		if i == 0 || !marked[i-1] {
			region.runs = append(region.runs, run{from: int64(i) * size})
		}
		kept++
		region.runs[len(region.runs)-1].end = kept * size
	}
	region.size = kept * size
	s.frames, s.count, s.nav = region, kept, []int64{kept}
	return nil
}

// A region is runs of frames laid end to end. Unlike a source.Concat of
// sections it spends two numbers on a run, which counts for a scattered mask.
type region struct {
	frames source.Source
	runs   []run
	size   int64
}

// A run starts at from among all the frames, and stops at end in the region.
type run struct{ from, end int64 }

func (r *region) Name() string                            { return r.frames.Name() }
func (r *region) Size() int64                             { return r.size }
func (r *region) Traits() source.Traits                   { return source.TraitsOf(r.frames) }
func (r *region) ReadAt(p []byte, off int64) (int, error) { return source.ReadLent(r, p, off) }

func (r *region) Lend(loan *source.Loan, off, n int64) error { return r.each(off, n, loan.Borrow) }

func (r *region) Prefetch(off, n int64) {
	_ = r.each(off, min(n, r.size-off), func(frames source.Source, off, n int64) error {
		source.Prefetch(frames, off, n)
		return nil
	})
}

// each visits the piece of every run that a range covers.
func (r *region) each(off, n int64, visit func(frames source.Source, off, n int64) error) error {
	for i := sort.Search(len(r.runs), func(i int) bool { return r.runs[i].end > off }); n > 0; i++ {
		skip := off
		if i > 0 {
			skip -= r.runs[i-1].end
		}
		take := min(n, r.runs[i].end-off)
		if err := visit(r.frames, r.runs[i].from+skip, take); err != nil {
			return err
		}
		off, n = off+take, n-take
	}
	return nil
}
