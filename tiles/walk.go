package tiles

import "sync"

// A walk cuts a range of a selection's bytes into pieces, each in one block.
//
// The range is first cut into boxes: a box fixes the axes before one axis,
// takes a range of that one, and all of those after it. A box's pieces are then
// every combination of its axes' segments.
type walk struct {
	selection       *selection
	start, pos, end int64 // pos is where the next box begins
	firstAxis       int   // no box takes a range of an earlier one
	inBox           bool
	states          []axisState
	piece
}

type axisState struct {
	from, to, at int64 // positions along the axis
	segment            // the one that begins there, cut to the box
	cut          bool  // the box left some of the segment out
}

// A piece is the bytes that a read takes from one block.
type piece struct {
	place
	at   int64 // of its first byte in the range
	dims []dim // outermost first; the last is a run on both sides
}

// A dim is one loop of a copy.
type dim struct{ n, src, dst int64 }

var walks = sync.Pool{New: func() any { return new(walk) }}

// walk starts before the first piece of a range. With a firstAxis of runAxis,
// pieces are runs and come in order.
func (s *selection) walk(off, n int64, firstAxis int) *walk {
	w := walks.Get().(*walk)
	*w = walk{
		selection: s, start: off, pos: off, end: off + n, firstAxis: firstAxis,
		states: append(w.states[:0], make([]axisState, len(s.axes))...), piece: piece{dims: w.dims},
	}
	return w
}

// fork returns a walk that goes on from the same piece.
func (w *walk) fork() *walk {
	other := w.selection.walk(w.start, w.end-w.start, w.firstAxis)
	other.pos, other.inBox = w.pos, w.inBox
	copy(other.states, w.states)
	return other
}

func (w *walk) release() {
	w.selection = nil
	walks.Put(w)
}

// next moves to the next piece, if there is one.
func (w *walk) next() bool {
	if w.inBox = w.inBox && w.advance(); !w.inBox {
		if w.pos == w.end {
			return false
		}
		w.enterBox()
	}
	w.describe()
	return true
}

func (w *walk) enterBox() {
	s, rest, left := w.selection, w.pos, w.end-w.pos
	for i, weight := range s.weights {
		state, n := &w.states[i], s.axes[i].n
		state.from, rest = rest/weight, rest%weight
		state.to = state.from + 1
		if w.inBox {
			state.to = n
		} else if i >= w.firstAxis && rest == 0 && weight <= left {
			state.to = min(n, state.from+left/weight)
			w.pos += (state.to - state.from) * weight
			w.inBox = true
		}
		w.seek(i, state.from)
	}
}

func (w *walk) seek(i int, at int64) {
	state := &w.states[i]
	state.at, state.segment = at, w.selection.axes[i].segment(at)
	state.cut = state.n > state.to-at
	state.n = min(state.n, state.to-at)
}

// advance counts through the box's segments like an odometer.
func (w *walk) advance() bool {
	for i := len(w.states) - 1; i >= 0; i-- {
		state := &w.states[i]
		if at := state.at + state.n; at < state.to {
			w.seek(i, at)
			return true
		}
		if state.at != state.from {
			w.seek(i, state.from)
		}
	}
	return false
}

// describe works out the current piece, and merges loops wherever it can.
func (w *walk) describe() {
	w.place, w.at, w.dims = w.selection.origin, -w.start, w.dims[:0]
	for i := range w.states {
		state, weight := &w.states[i], w.selection.weights[i]
		w.place, w.at = w.plus(state.place), w.at+state.at*weight
		if state.n == 1 && i < len(w.states)-1 {
			continue
		}
		d := dim{state.n, state.stride, weight}
		if last := len(w.dims) - 1; last >= 0 && w.dims[last].src == d.n*d.src && w.dims[last].dst == d.n*d.dst {
			d.n *= w.dims[last].n
			w.dims = w.dims[:last]
		}
		w.dims = append(w.dims, d)
	}
}

// leavesBlock reports whether the piece ends the stretch of the selection that
// its block serves.
func (w *walk) leavesBlock() bool {
	for i := range w.states {
		if w.states[i].cut {
			return false
		}
	}
	return true
}

// span returns the range of stored bytes in which a copy from offset reads.
func span(offset int64, dims []dim) (low, high int64) {
	low, high = offset, offset+1
	for _, d := range dims {
		reach := (d.n - 1) * d.src
		low, high = low+min(reach, 0), high+max(reach, 0)
	}
	return low, high
}
