package blocks

import (
	"sync/atomic"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/readahead"
)

// linger is how long work ahead goes on after the last read of its source.
const linger = 800 * time.Millisecond

var epoch = time.Now()

// Readers follows the reads of one source. The zero value is ready.
type Readers struct {
	readahead.Tracker
	active atomic.Int32
	left   atomic.Int64 // when the last read ended, since epoch
}

// Begin notes a read, in a unit that ends at unitEnd or 0, and drops what the
// policy leaves behind it from set. It returns what to get ahead. End must follow.
func (r *Readers) Begin(set *Set, p readahead.Policy, off, n, unitEnd int64) readahead.Range {
	r.active.Add(1)
	advice := r.Observe(p, off, n, unitEnd)
	for b := advice.Behind.From / Size; b < advice.Behind.To/Size; b++ {
		set.Forget(b)
	}
	return advice.Ahead
}

// End notes that a read is over.
func (r *Readers) End() {
	r.Touch()
	r.active.Add(-1)
}

// Touch notes that a read is about to come.
func (r *Readers) Touch() { r.left.Store(int64(time.Since(epoch))) }

// Gone reports that nobody has read for a while. The caller then gives up its
// work ahead, which is advised anew if a reader comes back.
func (r *Readers) Gone() bool {
	gone := r.active.Load() == 0 && time.Since(epoch)-time.Duration(r.left.Load()) > linger
	if gone {
		r.Reset()
	}
	return gone
}

// Nearer returns the nearer of two ends of units, where 0 is none.
func Nearer(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
