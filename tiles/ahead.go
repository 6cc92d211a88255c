package tiles

import "github.com/arrayfs/arrayfs/internal/source"

// A footprint says what reading a selection in order asks of the cache.
type footprint struct {
	// rowBlocks is how many blocks are in use at once.
	rowBlocks int64
	// rowSize is how many bytes of the selection they serve.
	rowSize int64
}

func (s *selection) measure() footprint {
	f := footprint{rowBlocks: 1, rowSize: s.store.item}
	blocks := int64(1)
	for i := len(s.shape) - 1; i >= 0; i-- {
		x := &s.axes[i]
		if depth := x.depth(); depth > 1 {
			f = footprint{blocks, depth * s.weights[i]}
		}
		blocks *= x.blocks()
	}
	return f
}

// spillRoom returns the room that parts of a size need on disk, or 0 if they
// belong in memory: because a row fits there, or not even on disk.
func (s *selection) spillRoom(partSize int64) int64 {
	c := s.store.cache
	if s.rowBlocks <= c.Budget()/2/partSize || s.rowBlocks > c.SpillRoom()/partSize {
		return 0
	}
	return 4 * s.rowBlocks * partSize
}

func newReadAhead(s *selection, _ int64) source.Source { return s }
