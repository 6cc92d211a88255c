package shaping

import (
	"fmt"
	"math"

	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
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
