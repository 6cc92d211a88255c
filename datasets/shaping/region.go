package shaping

import (
	"context"
	"sort"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// keep leaves the positions where the mask at location is true, as one axis.
func (s *scan) keep(ctx context.Context, location string) error {
	mask, err := s.load(ctx, "--roi", location)
	if mask == nil {
		return err
	}
	if !sameShape(mask.Shape(), s.nav) {
		return wrongShape("--roi", mask, "the scan", s.nav)
	}
	marked, err := readMask(ctx, "--roi", mask)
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

func (r *region) Name() string          { return r.frames.Name() }
func (r *region) Size() int64           { return r.size }
func (r *region) Traits() source.Traits { return source.TraitsOf(r.frames) }
func (r *region) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, r, p, off)
}

func (r *region) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return r.each(off, n, func(src source.Source, off int64, n int64) error { return loan.Borrow(ctx, src, off, n) })
}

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
