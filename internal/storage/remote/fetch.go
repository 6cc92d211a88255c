package remote

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/blocks"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

var errReplaced = backend.Permanent(errors.New("it was replaced or deleted after it was opened; mount it again"))

// fetchBlocks gets a flight's blocks with one request, if all goes well.
func (o *object) fetchBlocks(ctx context.Context, f *flight) error {
	return o.transfer(ctx, f, func(b int64, data []byte) bool {
		// A pass over more than the disk cache holds would only push its own start out.
		if f.why != forRun || o.fitsOnDisk() {
			o.blocks.Save(b, data)
		}
		if o.deliver(ctx, f.layer, b, data); f.why == forRun {
			o.endIfDeserted(f)
		}
		return true
	})
}

// fetchPieces gets a flight's pieces. On disk they are one file, which the same range finds again.
func (o *object) fetchPieces(ctx context.Context, f *flight) error {
	start, name := f.first*pieceSize, f.first*maxPieces+f.last-f.first
	buffer := scratch.New(maxPieces * pieceSize)
	defer buffer.Release()
	all := buffer.Bytes[:min((f.last+1)*pieceSize, o.Size())-start]
	if !o.pieces.Read(name, all) {
		if err := o.transfer(ctx, f, func(p int64, data []byte) bool {
			copy(all[p*pieceSize-start:], data)
			return true
		}); err != nil {
			return err
		}
		o.pieces.Save(name, all)
	}
	for p := f.first; p <= f.last; p++ {
		o.deliver(ctx, f.layer, p, all[p*pieceSize-start:][:o.length(f.layer, p)])
	}
	return nil
}

// transfer hands a flight's blocks to use, until that returns false. After a
// failure it asks for the rest only, if it can tell that the version is the same.
func (o *object) transfer(ctx context.Context, f *flight, use func(b int64, data []byte) bool) error {
	buffer, l := blocks.NewBuffer(), f.layer
	defer buffer.Release()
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
			block := buffer[:o.length(l, b)]
			n, err := io.ReadFull(a.watch(body), block[off%l.size:])
			if off += int64(n); off > furthest {
				furthest, a.progressed = off, true
			}
			if err != nil {
				return fmt.Errorf("offset %d: the answer broke off: %w", off, err)
			}
			if !o.matches(b, block) {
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
		if err := o.transfer(ctx, f, func(b int64, data []byte) bool {
			o.blocks.Save(b, data)
			o.deliver(ctx, f.layer, b, data)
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
