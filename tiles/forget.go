package tiles

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/resources/readahead"
)

// Forget drops what was decoded for a, so that a scan reuses the buffers. It
// does nothing unless a is whole tiles, which no neighbour of it needs.
func (a *Array) Forget(ctx context.Context) {
	s := a.selection
	if s.store.src != nil || len(s.shape) != len(s.store.shape) {
		return
	}
	for i, x := range s.axes[:len(s.shape)] {
		if x.picks != nil || x.step != 1 || x.start%x.tile != 0 || x.n%x.tile != 0 && x.start+x.n != s.store.shape[i] {
			return
		}
	}
	s.eachPiece(readahead.Range{To: s.size}, func(w *walk) { s.store.forget(ctx, w.tile, w.block) })
}
