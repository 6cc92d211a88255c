package remote

// footerSize holds most footers. One that is longer costs another request.
const footerSize = 48 << 10

// PrefetchEnds implements source.EndPrefetcher. Opening a thousand shards then takes one
// round of requests for a sixth of the bytes, where blocks would take two.
func (o *object) PrefetchEnds(withHead bool) {
	if o.version.NoRanges || o.Size() <= blockSize {
		return
	}
	o.readers.Touch()
	o.mu.Lock()
	defer o.mu.Unlock()
	fetch := func(off, end int64) {
		first, last := off/pieceSize, (end-1)/pieceSize
		if o.pieces.awaited[last] != nil || o.pieces.InMemory(last) || o.blocks.Has(off/blockSize) && o.blocks.Has((end-1)/blockSize) {
			return
		}
		f := &flight{layer: &o.pieces, first: first, last: last, why: forHint}
		for p := first; p <= last; p++ {
			o.expect(f, p)
		}
		o.launch(f)
	}
	if fetch(o.Size()-footerSize, o.Size()); withHead {
		fetch(0, pieceSize)
	}
}
