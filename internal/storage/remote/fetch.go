package remote

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

var errReplaced = backend.Permanent(errors.New("it was replaced or deleted after it was opened; mount it again"))

// fetch gets a flight's blocks with one request, if all goes well.
func (o *object) fetch(ctx context.Context, f *flight) error {
	l := f.layer
	if l == &o.pieces && o.loadPieces(ctx, f) {
		return nil
	}
	keep := func(_ int64, entry *cache.Entry) { entry.Release() }
	// A pass over more than the disk cache holds would only push its own start out.
	if f.why != forRun || o.fitsOnDisk() {
		t := o.newTrail(l, f.first, f.last)
		defer t.save()
		keep = t.add
	}
	return o.transfer(ctx, f, func(b int64, block *cache.Draft) bool {
		entry := block.Publish()
		o.deliver(l, b)
		if keep(b, entry); f.why == forRun {
			o.endIfDeserted(f)
		}
		return true
	})
}

// loadPieces looks for a flight's pieces on disk, where only the same range finds them.
func (o *object) loadPieces(ctx context.Context, f *flight) bool {
	length := min((f.last+1)*pieceSize, o.Size()) - f.first*pieceSize
	return o.pieces.LoadRun(ctx, f.first, pieceSize, int(length), func(p int64, entry *cache.Entry) {
		o.deliver(f.layer, p)
		entry.Release()
	})
}

// transfer hands a flight's blocks to use, until that returns false. Those that it
// does not publish are dropped. After a failure transfer asks for the rest only,
// if it can tell that the version is the same.
func (o *object) transfer(ctx context.Context, f *flight, use func(b int64, block *cache.Draft) bool) error {
	var block *cache.Draft // in which off lies
	defer func() { block.Discard() }()
	l := f.layer
	off, end := f.first*l.size, f.last*l.size+int64(o.length(l, f.last))
	furthest, again := off, false
	return o.client.retry(ctx, o.at, func(a *attempt) error {
		if again || f.why == forRun {
			o.endIfDeserted(f)
		}
		if again = true; !o.version.Validated() {
			off = 0
		}
		body, err := o.openAt(a, off, end)
		if err != nil {
			return err
		}
		defer body.Close()
		for off < end {
			b := off / l.size
			if off%l.size == 0 {
				block.Discard()
				if block, err = l.Draft(b, o.length(l, b)); err != nil {
					return backend.Permanent(err)
				}
			}
			n, err := io.ReadFull(a.watch(body), block.Bytes()[off%l.size:])
			if off += int64(n); off > furthest {
				furthest, a.progressed = off, true
			}
			if err != nil {
				return fmt.Errorf("offset %d: the answer broke off: %w", off, err)
			}
			if !o.matches(b, block.Bytes()) {
				return errReplaced
			}
			if !use(b, block) {
				break
			}
		}
		return nil
	})
}

var blockSeed = maphash.MakeSeed()

// matches reports whether block b is what it was when it was first fetched. An
// object with no validator is always fetched from its start, so if every block
// on the way matches, all that has been served is of one version.
func (o *object) matches(b int64, data []byte) bool {
	if o.version.Validated() {
		return true
	}
	sum := maphash.Bytes(blockSeed, data)
	o.mu.Lock()
	defer o.mu.Unlock()
	if b == int64(len(o.sums)) {
		o.sums = append(o.sums, sum)
	}
	return o.sums[b] == sum
}

// openAt returns a body of the pinned version that is at offset off.
func (o *object) openAt(a *attempt, off, end int64) (io.ReadCloser, error) {
	r, err := o.at.read(a, backend.Range{Off: off, N: end - off, Whole: !o.version.Validated(), AcceptsGzip: o.version.Encoding == "gzip"})
	switch {
	case backend.Is(err, backend.Absent), backend.Is(err, backend.Changed), backend.Is(err, backend.OutOfRange), errors.Is(err, backend.ErrDirectory):
		return nil, errReplaced
	case err != nil:
		return nil, err
	case !o.version.Same(r.Version):
		err = errReplaced
	case r.Start > off:
		err = backend.ErrWrongRange
	default:
		_, err = io.CopyN(io.Discard, a.watch(r.Body), off-r.Start)
	}
	if err != nil {
		r.Body.Close()
		return nil, err
	}
	return r.Body, nil
}

// wakeDownload returns the flight that serves all blocks from a server that
// ignores ranges, and tells it that more are expected. It needs the lock.
func (o *object) wakeDownload() *flight {
	if o.download == nil {
		o.download = &flight{layer: &o.blocks, last: o.lastBlock(), wake: make(chan struct{}, 1)}
	}
	select {
	case o.download.wake <- struct{}{}:
	default:
	}
	return o.download
}

// downloadWhole goes through the object for as long as blocks are expected.
func (o *object) downloadWhole(ctx context.Context, f *flight) error {
	if f.last >= maxRequest {
		o.client.advised.Do(func() {
			cause := "ignores range requests"
			if !o.version.Validated() {
				cause = "gives no strong ETag or Last-Modified with which to join ranges"
			}
			o.client.Log.Warnf("%s: the server %s, so files are downloaded from their start into the disk cache; keep --disk-cache-size above their size, or use another server", o.Name(), cause)
		})
	}
	for more := true; more; {
		if err := o.transfer(ctx, f, func(b int64, block *cache.Draft) bool {
			o.blocks.Save(b, block.Bytes())
			o.mu.Lock()
			awaited := o.blocks.awaited[b] != nil
			o.mu.Unlock()
			if awaited {
				entry := block.Publish()
				o.deliver(f.layer, b)
				entry.Release()
			}
			return b == f.last || o.wantedAfter(ctx, f, b)
		}); err != nil {
			return err
		}
		o.mu.Lock()
		if more = !f.ended && len(o.blocks.awaited) > 0; !more {
			o.end(f, nil)
		}
		o.mu.Unlock()
	}
	return nil
}

// wantedAfter reports whether a download should go on after block b. If nothing
// is expected it holds the connection for a while, as starting again is costly.
func (o *object) wantedAfter(ctx context.Context, f *flight, b int64) bool {
	for {
		o.mu.Lock()
		expected, later := len(o.blocks.awaited) > 0, false
		for other := range o.blocks.awaited {
			later = later || other > b
		}
		o.mu.Unlock()
		if expected {
			return later
		}
		select {
		case <-f.wake:
		case <-ctx.Done():
			return false
		case <-time.After(o.client.Timeout / stallsPerTimeout):
			return false
		}
	}
}
