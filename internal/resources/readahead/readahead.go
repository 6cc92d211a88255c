// Package readahead recognises readers that go through a source in order. It
// says how far ahead of each to work, and what to drop behind it. A Tracker is
// safe for concurrent use.
package readahead

import (
	"slices"
	"sync"
)

// maxRuns is how many readers of one source are told apart.
const maxRuns = 64

// A Policy says when to read ahead and how far. Its unit is that of the reads:
// bytes, or samples.
type Policy struct {
	// Gap is how far from the end of a run a read may begin and still belong to
	// it: readers skip headers, and the kernel reorders requests.
	Gap int64
	// Disorder lets that distance grow with the run, up to this much: the kernel
	// sends more requests at once the further a reader has come.
	Disorder int64
	// After is how far a run must have come before anything is read ahead.
	After int64
	// Max bounds the window, which grows with the run.
	Max int64
	// DropAfter, unless it is 0, is how far a run must have come before what lies
	// more than Keep behind it is dropped. Those buffers are then reused, which
	// spares page faults, and what other readers need stays cached.
	DropAfter, Keep int64
}

// Decoded returns the policy for a read of n bytes that are decoded into the
// cache, with a window of at most limit. The second read in a row starts it.
func Decoded(n, limit int64) Policy {
	return Policy{Gap: min(n, Disorder), Disorder: Disorder, After: n + 1, Max: limit, DropAfter: Scan, Keep: Disorder}
}

const (
	// Disorder is how far apart the kernel's concurrent reads of one file arrive.
	Disorder = 8 << 20
	// Scan is the length from which a run is a scan, whose bytes are not wanted again.
	Scan = 32 << 20
)

// growth is the window's size over the run's length.
const growth = 4

// A Range is the offsets from From up to To.
type Range struct{ From, To int64 }

// Len returns the range's length.
func (r Range) Len() int64 { return r.To - r.From }

// Advice is what one read newly makes worth reading ahead, and dropping. Both are often empty.
type Advice struct{ Ahead, Behind Range }

// A Tracker follows the runs of reads in one source. The zero value is ready.
type Tracker struct {
	mu   sync.Mutex
	runs []run // the most recently read last
}

type run struct {
	last    int64 // where the latest read began
	end     int64 // of the furthest read
	read    int64 // so far
	unitEnd int64 // of the unit in which it became long enough to read ahead of
	// ahead and dropped are the ends of what has been advised.
	ahead, dropped int64
}

// Observe notes a read. unitEnd, unless it is 0, is where the member, frame or
// page that the read begins in ends. A reader may want that unit only, so
// nothing past it is read ahead until the run has gone on to the next. Ranges
// come in pieces of at least a quarter of the window, or up to that end.
func (t *Tracker) Observe(p Policy, off, n, unitEnd int64) (advice Advice) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.take(p, off, unitEnd)
	if r.read < p.After { // What came before may have been only a header.
		r.unitEnd = unitEnd
	}
	if r.last = off; off+n > r.end {
		r.read += min(off+n-r.end, n+p.Gap)
		r.end = off + n
	}
	window := min(r.read*growth, p.Max)
	from, to := max(r.ahead, r.end), r.end+window
	if r.end <= r.unitEnd {
		to = min(to, r.unitEnd)
	}
	if r.read >= p.After && to > from && (to-from >= window/4 || to == r.unitEnd) {
		advice.Ahead, r.ahead = Range{from, to}, to
	}
	if passed := r.end - p.Keep; p.DropAfter > 0 && r.read >= p.DropAfter && passed-r.dropped > window/4 {
		advice.Behind, r.dropped = Range{r.dropped, passed}, passed
	}
	t.runs = append(t.runs, r)
	return advice
}

// Continues reports whether off is within gap of where a run has come to.
func (t *Tracker) Continues(off, gap int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.runs, func(r run) bool { return max(off-r.end, r.end-off) <= gap })
}

// Wants reports whether a run is reading in a range, has been advised of it, or
// has left it by no more than margin. Work ahead that comes late asks this.
func (t *Tracker) Wants(of Range, margin int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.runs, func(r run) bool { return of.From < max(r.ahead, r.end) && r.last-margin <= of.To })
}

// Reset forgets every run, as when what was advised has been given up.
func (t *Tracker) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.runs = nil
}

// take removes and returns the run that a read at off belongs to, or a new one.
func (t *Tracker) take(p Policy, off, unitEnd int64) run {
	for i, r := range slices.Backward(t.runs) {
		gap := max(p.Gap, min(r.read, p.Disorder))
		if off <= r.end+gap && off >= r.end-max(gap, min(r.read, p.Max)/growth) {
			t.runs = slices.Delete(t.runs, i, i+1)
			return r
		}
	}
	if len(t.runs) == maxRuns {
		t.runs = slices.Delete(t.runs, 0, 1)
	}
	return run{end: off, dropped: off, unitEnd: unitEnd}
}
