package hdf5

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A mosaic is the bytes of a virtual dataset: runs of its sources over a
// background of the fill value.
type mosaic struct {
	*virtual
	background source.Source
	itemSize   int64
	extents    []extent // by start
}

// An extent is the bytes from a part's first item to its last.
type extent struct {
	part       int
	start, end int64
	reach      int64 // the furthest end of this and all earlier extents
}

// A run is n bytes of src from off, which belong at a place in the mosaic.
type run struct {
	src        source.Source
	off, at, n int64
}

func newMosaic(v *virtual, background source.Source) *mosaic {
	m := &mosaic{virtual: v, background: background, itemSize: int64(v.item.Size) * shapes.Product(v.inner)}
	for i, p := range v.parts {
		if p.to.count > 0 {
			first, _ := p.to.locate(0)
			last, _ := p.to.locate(p.to.count - 1)
			m.extents = append(m.extents, extent{part: i, start: first * m.itemSize, end: (last + 1) * m.itemSize})
		}
	}
	slices.SortFunc(m.extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	var reach int64
	for i, e := range m.extents {
		reach = max(reach, e.end)
		m.extents[i].reach = reach
	}
	return m
}

func (m *mosaic) Name() string { return m.background.Name() }
func (m *mosaic) Size() int64  { return m.background.Size() }

func (m *mosaic) Traits() source.Traits { return source.DecodedFrom(m.file.Source, "virtual dataset") }

func (m *mosaic) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, m, p, off)
}

// maxLentRuns is how many runs a read may have before it is copied together instead.
const maxLentRuns = 64

// Lend lends the runs of a read if they are few and lie end to end. Else it
// lays them over the background, later mappings over earlier ones.
func (m *mosaic) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	var runs []run
	err := m.eachRun(ctx, off, off+n, func(r run) (bool, error) {
		runs = append(runs, r)
		return len(runs) <= maxLentRuns, nil
	})
	if err != nil {
		return err
	}
	if len(runs) <= maxLentRuns && covers(runs, off, off+n) {
		for i := 0; i < len(runs) && err == nil; i++ {
			err = loan.Borrow(ctx, runs[i].src, runs[i].off, runs[i].n)
		}
		return err
	}
	dst := loan.Fill(int(n))
	if err := source.ReadFull(ctx, m.background, dst, off); err != nil {
		return err
	}
	return m.eachRun(ctx, off, off+n, func(r run) (bool, error) {
		return true, source.ReadFull(ctx, r.src, dst[r.at-off:][:r.n], r.off)
	})
}

// covers sorts runs, and reports whether they make up a range with no gap or overlap.
func covers(runs []run, start, end int64) bool {
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.at, b.at) })
	for _, r := range runs {
		if r.at != start {
			return false
		}
		start += r.n
	}
	return start == end
}

// partsIn returns the parts whose extents meet a range, in the file's order.
func (m *mosaic) partsIn(start, end int64) (parts []int) {
	first := sort.Search(len(m.extents), func(i int) bool { return m.extents[i].reach > start })
	for _, e := range m.extents[first:] {
		if e.start >= end {
			break
		}
		if e.end > start {
			parts = append(parts, e.part)
		}
	}
	slices.Sort(parts)
	return parts
}

// eachRun visits the runs in a range, cut to it, for as long as visit asks for more.
func (m *mosaic) eachRun(ctx context.Context, start, end int64, visit func(run) (more bool, err error)) error {
	size := m.itemSize
	for _, i := range m.partsIn(start, end) {
		p := m.parts[i]
		rank, stop := p.to.rank(start/size), p.to.rank((end+size-1)/size)
		if rank == stop {
			continue
		}
		from, err := m.feed(ctx, p)
		if err != nil {
			return err
		}
		for rank < stop {
			at, room := p.to.locate(rank)
			off, length := from.locate(rank)
			length = min(length, room, stop-rank)
			first, last := max(at*size, start), min((at+length)*size, end)
			if more, err := visit(run{from.items, (off-at)*size + first, first, last - first}); !more || err != nil {
				return err
			}
			rank += length
		}
	}
	return nil
}
