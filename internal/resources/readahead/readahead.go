// Package readahead recognises readers that go through a source in order, and
// says how far ahead of each to work. A Tracker is safe for concurrent use.
package readahead

import "sync"

// maxRuns is how many readers of one source are told apart.
const maxRuns = 64

// A Policy says when to read ahead and how far, in bytes.
type Policy struct {
	// Gap is how far from the end of a run a read may begin and still belong to
	// it: readers skip headers, and the kernel reorders requests.
	Gap int64
	// After is how far a run must have come before anything is read ahead.
	After int64
	// Max bounds the window, which grows with the run.
	Max int64
}

// growth is the window's size over the run's length.
const growth = 4

// A Tracker follows the runs of reads in one source. The zero value is ready.
type Tracker struct {
	mu   sync.Mutex
	runs []run // the most recently read last
}

type run struct {
	end   int64 // of the furthest read
	read  int64 // bytes read so far
	ahead int64 // the end of what was announced
}

// Observe notes a read and returns the range, often empty, that is newly worth
// reading ahead. Ranges come in pieces of at least a quarter of the window.
func (t *Tracker) Observe(p Policy, off, n int64) (from, to int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.take(p, off)
	if off+n > r.end {
		r.read += off + n - r.end
		r.end = off + n
	}
	window := min(r.read*growth, p.Max)
	if from = max(r.ahead, r.end); r.read >= p.After && r.end+window-from >= window/4 {
		to = r.end + window
		r.ahead = to
	}
	t.runs = append(t.runs, r)
	return from, max(from, to)
}

// take removes and returns the run that a read at off belongs to, or a new one.
func (t *Tracker) take(p Policy, off int64) run {
	for i := len(t.runs) - 1; i >= 0; i-- {
		if r := t.runs[i]; off <= r.end+p.Gap && off >= r.end-max(p.Gap, min(r.read, p.Max)/growth) {
			t.runs = append(t.runs[:i], t.runs[i+1:]...)
			return r
		}
	}
	if len(t.runs) == maxRuns {
		t.runs = append(t.runs[:0], t.runs[1:]...)
	}
	return run{end: off}
}
