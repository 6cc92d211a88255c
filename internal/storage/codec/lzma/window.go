package lzma

// slack is how far a copy may run past its end. The ring is that much longer than a match can reach.
const slack = 16

// A window is the latest content. Most of it lies in no cache of the processor, so
// matches wait until a literal needs their bytes, and are then fetched side by side.
type window struct {
	ring    []byte
	matches [32]match
	waiting int
}

type match struct{ to, from, length int }

func newWindow(size int) window { return window{ring: make([]byte, size+slack)} }

// before returns the place that lies a distance, less one, before pos.
func (w *window) before(pos int, distance uint32) int {
	pos -= int(distance) + 1
	return pos + len(w.ring)&(pos>>63)
}

func (w *window) copyLater(pos int, distance uint32, length int) {
	w.matches[w.waiting] = match{pos, w.before(pos, distance), length}
	if w.waiting++; w.waiting == len(w.matches) {
		w.flush()
	}
}

// flush copies the matches that wait.
func (w *window) flush() {
	ring := w.ring
	for _, m := range w.matches[:w.waiting] {
		to, from, n := m.to, m.from, m.length
		apart := from+n <= to || from >= to
		switch {
		case apart && n <= slack && max(from, to)+slack <= len(ring):
			bytes := [slack]byte(ring[from:])
			*(*[slack]byte)(ring[to:]) = bytes
		case apart && from+n <= len(ring):
			copy(ring[to:to+n], ring[from:])
		default:
			for end := to + n; to < end; to++ {
				ring[to] = ring[from]
				if from++; from == len(ring) {
					from = 0
				}
			}
		}
	}
	w.waiting = 0
}
