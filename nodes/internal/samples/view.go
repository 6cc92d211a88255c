package samples

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/tiles"
)

// A View is some of a Set's samples, each once, in some order. A position
// counts within the view, and an index within the set.
type View struct {
	Set
	// steps lead from a position to an index, the last one first.
	steps []step
	count int64
	// shuffled is set where neighbours in the view lie far apart in the set.
	shuffled bool

	readers, listers, converters readahead.Tracker // they count samples, not bytes
}

// A step maps the positions of a view to those of the view that it was made from.
type step interface {
	at(position int64) int64
	// find undoes at.
	find(outer int64) (position int64, ok bool)
}

// All returns every sample of a set, in order.
func All(set Set) *View { return &View{Set: set, count: set.Describe().Count} }

// With returns the same samples of a set that maps the fields of v's.
func (v *View) With(set Set) *View {
	return &View{Set: set, steps: v.steps, count: v.count, shuffled: v.shuffled}
}

func (v *View) then(s step, count int64) *View {
	return &View{Set: v.Set, steps: append(slices.Clip(v.steps), s), count: count, shuffled: v.shuffled}
}

// Count returns how many samples the view has.
func (v *View) Count() int64 { return v.count }

// Index returns the __index__ of the sample at a position.
func (v *View) Index(position int64) int64 {
	for _, s := range slices.Backward(v.steps) {
		position = s.at(position)
	}
	return position
}

// Position undoes Index, and reports whether the view has that sample.
func (v *View) Position(index int64) (position int64, ok bool) {
	position, ok = index, true
	for i := 0; i < len(v.steps) && ok; i++ {
		position, ok = v.steps[i].find(position)
	}
	return position, ok
}

// Slice keeps what the argument would of an array's first axis.
func (v *View) Slice(argument string) (*View, error) {
	taken, err := tiles.SliceAxis(argument, v.count)
	if err != nil {
		return nil, fault.Usagef("%w; there are %d samples", err, v.count)
	}
	if taken.Picks == nil {
		return v.then(stride(taken), taken.Count), nil
	}
	if len(slices.Compact(slices.Sorted(slices.Values(taken.Picks)))) < len(taken.Picks) {
		return nil, fault.Usagef("it picks a sample twice")
	}
	return v.then(picks(taken.Picks), taken.Count), nil
}

type stride tiles.AxisSlice

func (s stride) at(position int64) int64 { return s.Start + position*s.Step }

func (s stride) find(outer int64) (int64, bool) {
	position := (outer - s.Start) / s.Step
	return position, position >= 0 && position < s.Count && s.at(position) == outer
}

// picks are as few as fit in a path.
type picks []int64

func (p picks) at(position int64) int64 { return p[position] }

func (p picks) find(outer int64) (int64, bool) {
	position := slices.Index(p, outer)
	return int64(position), position >= 0
}

// ascending is what a filter kept.
type ascending []int64

func (a ascending) at(position int64) int64 { return a[position] }

func (a ascending) find(outer int64) (int64, bool) {
	position, ok := slices.BinarySearch(a, outer)
	return int64(position), ok
}

// Hint notes that a reader is at a position. If it goes in order, the next
// samples are prepared on other cores (the benchmark record_images).
func (v *View) Hint(ctx context.Context, position int64) {
	v.ahead(ctx, &v.readers, position, v.Prepare)
}

// HintListing is Hint for a reader that wants only the names of the files.
func (v *View) HintListing(ctx context.Context, position int64) {
	v.ahead(ctx, &v.listers, position, func(ctx context.Context, i int64) error {
		_, err := v.Files(ctx, i)
		return err
	})
}

func (v *View) ahead(ctx context.Context, runs *readahead.Tracker, position int64, prepare func(context.Context, int64) error) {
	window := v.Window(ctx, v.Index(position))
	if window == 0 {
		return
	}
	ahead := runs.Observe(readahead.Policy{Gap: 1, After: 4, Max: window}, position, 1, 0).Ahead
	end := min(ahead.To, v.count)
	if ahead.From >= end {
		return
	}
	next := new(atomic.Int64)
	next.Store(ahead.From)
	for range min(int64(workers.Cores), end-ahead.From) {
		v.Describe().Env.Workers.Offer(workers.CPU, func(ctx context.Context) {
			// What fails here fails again when it is read, and is reported then.
			for at := next.Add(1) - 1; at < end && ctx.Err() == nil && prepare(ctx, v.Index(at)) == nil; {
				at = next.Add(1) - 1
			}
		})
	}
}
