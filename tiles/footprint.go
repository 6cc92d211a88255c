package tiles

import "github.com/arrayfs/arrayfs/internal/resources/workers"

const (
	// aheadSize is how much is decoded ahead of a reader, unless a row is more
	// or the workers would idle.
	aheadSize = 8 << 20
	// maxAheadBlocks bounds the same for tiny blocks.
	maxAheadBlocks = 1024
	// Ahead of a reader of remote blocks are maxRemoteAhead bytes at most, unless
	// that is under minRemoteBlocks. More would cost fresh memory and hide no more latency.
	maxRemoteAhead, minRemoteBlocks = 64 << 20, 16
	// rowsInUse is how many rows a reader in order has in the cache: the one
	// it is leaving, its own, and the next.
	rowsInUse = 3
)

// A footprint says what reading a selection in order asks of the cache. Such a
// reader goes back and forth through a row of blocks before it leaves them for good.
type footprint struct {
	rowBlocks int64
	rowSize   int64 // the bytes of the selection that one row serves
}

func (s *selection) measure() footprint {
	f, blocks := footprint{rowBlocks: 1, rowSize: s.store.item}, int64(1)
	for i := len(s.shape) - 1; i >= 0; i-- {
		x := &s.axes[i]
		if depth := x.depth(); depth > 1 {
			f = footprint{blocks, depth * s.weights[i]}
		}
		blocks *= x.blocks()
	}
	return f
}

// rowsInMemory returns how many rows of parts of a size fit the cache.
func (s *selection) rowsInMemory(partSize int64) int64 {
	return s.store.rt.Cache.Budget() / partSize / s.rowBlocks
}

// spillRoom returns the size of a row of parts, or 0 if the rows in use fit memory.
func (s *selection) spillRoom(partSize int64) int64 {
	if s.rowsInMemory(partSize) >= rowsInUse {
		return 0
	}
	return min(s.rowBlocks, maxSize/partSize) * partSize
}

// window returns how many bytes of the selection to load ahead of a reader.
func (s *selection) window() int64 {
	st := s.store
	blocks := max(2*int64(st.resource().Limit()), min(aheadSize/st.blockSize, maxAheadBlocks))
	if st.traits.Remote {
		blocks = min(blocks, max(maxRemoteAhead/st.blockSize, minRemoteBlocks, 2*int64(workers.Cores)))
	}
	rows := min(ceilDiv(blocks, s.rowBlocks), s.rowsInMemory(st.blockSize)/rowsInUse)
	if rows == 0 && st.rt.Cache.SpillRoom()/st.blockSize/s.rowBlocks >= rowsInUse {
		rows = 1
	}
	return min(rows, s.size/s.rowSize) * s.rowSize
}
