package remote

import "github.com/arrayfs/arrayfs/internal/resources/cache"

// A trail takes the blocks of one answer to the disk cache. It keeps them in
// memory until the answer has ended, so that no reader waits for the disk and
// they can share a file.
type trail struct {
	object  *object
	layer   *layer
	first   int64
	entries []*cache.Entry
	// share is what it has of the client's memory for trails. With none, it saves each block as it comes.
	share int64
}

// newTrail returns a trail for blocks first to last.
func (o *object) newTrail(l *layer, first, last int64) *trail {
	t := &trail{object: o, layer: l, first: first}
	if o.client.Disk == nil {
		return t
	}
	// Pieces are few, and are found again only if they are saved together.
	if size := (last + 1 - first) * l.size; o.client.unsaved.Add(size) <= o.client.Cache.Budget()/2 || l == &o.pieces {
		t.share = size
	} else {
		o.client.unsaved.Add(-size)
	}
	return t
}

// add takes over the next block.
func (t *trail) add(b int64, entry *cache.Entry) {
	if t.share > 0 {
		t.entries = append(t.entries, entry)
		return
	}
	t.layer.Save(b, entry.Bytes())
	entry.Release()
}

// save writes what has come, and ends the trail.
func (t *trail) save() {
	o := t.object
	defer func() {
		for _, entry := range t.entries {
			entry.Release()
		}
		o.client.unsaved.Add(-t.share)
	}()
	switch n := int64(len(t.entries)); {
	case n == 0:
	case t.layer == &o.blocks:
		t.layer.SaveAll(t.first, t.entries, t.first+n > o.lastBlock())
	case n*pieceSize == t.share:
		t.layer.SaveRun(t.first, t.entries)
	}
}
