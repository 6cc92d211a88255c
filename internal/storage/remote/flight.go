package remote

import (
	"context"
	"io/fs"
	"runtime"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// maxGap is how many blocks that are not needed one request may span.
const maxGap = 1

// A purpose is why blocks are requested.
type purpose int

const (
	forReader purpose = iota // who waits for them
	forHint                  // a call of Prefetch
	forRun                   // ahead of a reader that goes in order
)

// A flight is one request for blocks first to last, with its retries. Readers
// share it, and it ends when the last of them has left.
type flight struct {
	layer       *layer
	first, last int64
	why         purpose
	wake        chan struct{} // tells a download of the whole object that more is expected

	// Under the object's lock.
	waiters        int
	started, ended bool
	cancel         context.CancelFunc
}

// expected is a block on its way, and those who wait for it.
type expected struct {
	flight  *flight
	readers []chan arrival
}

// expect notes that f brings block b, unless another does. It needs the lock.
func (o *object) expect(f *flight, b int64) {
	if f.layer.awaited == nil {
		f.layer.awaited = map[int64]*expected{}
	}
	if f.layer.awaited[b] == nil {
		f.layer.awaited[b] = &expected{flight: f}
	}
}

// plan gives a flight to each of the missing blocks, which are in order, with near
// ones merged. A reader launches its own, and others are queued. It needs the lock.
func (o *object) plan(l *layer, missing []int64, why purpose) {
	for len(missing) > 0 {
		n := len(missing)
		if !o.version.NoRanges {
			n = merged(missing)
		}
		f := &flight{layer: l, first: missing[0], last: missing[n-1], why: why}
		if o.version.NoRanges {
			f = o.wakeDownload()
		}
		for _, b := range missing[:n] {
			o.expect(f, b)
		}
		missing = missing[n:]
		switch {
		case why == forReader:
		case f == o.download: // It mostly sleeps, so it takes no worker's place.
			o.launch(f)
		default:
			o.queue(f)
		}
	}
}

// merged returns how many of the missing blocks the first request brings. It
// stops short where that lets the next one bring a whole extent.
func merged(missing []int64) int {
	n := 1
	for n < len(missing) && missing[n]-missing[n-1] <= maxGap+1 && missing[n]-missing[0] < maxRequest {
		if missing[n]%maxRequest == 0 && len(missing)-n >= maxRequest {
			break
		}
		n++
	}
	return n
}

// queue leaves f to the next free worker. It needs the lock.
func (o *object) queue(f *flight) {
	taken := o.client.Workers.Offer(workers.Network, func(ctx context.Context) {
		o.mu.Lock()
		started := f.started
		f.started = true
		o.mu.Unlock()
		if !started {
			o.fly(ctx, f)
		}
	})
	if !taken {
		o.end(f, context.Canceled)
	}
}

// launch starts f at once, if no worker has. It needs the lock.
func (o *object) launch(f *flight) {
	if !f.started && !o.client.Workers.Go(func(ctx context.Context) { o.fly(ctx, f) }) {
		o.end(f, fs.ErrClosed)
	}
	f.started = true
}

// growStack makes room for a request while the stack is short. Growing it step by
// step under an SDK's many frames takes a twentieth of a small request's time.
//
//go:noinline
func growStack() {
	var room [48 << 10]byte
	runtime.KeepAlive(&room)
}

func (o *object) fly(ctx context.Context, f *flight) {
	growStack()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	o.mu.Lock()
	ended := f.ended
	f.cancel = cancel
	o.mu.Unlock()
	if ended {
		return
	}
	err := fault.Guard(func() error {
		if f.wake != nil {
			return o.downloadWhole(ctx, f)
		}
		return o.fetch(ctx, f)
	})
	o.mu.Lock()
	defer o.mu.Unlock()
	o.end(f, err)
}

// end stops f, and fails those who still wait for it. It needs the lock.
func (o *object) end(f *flight, err error) {
	if f.ended {
		return
	}
	if f.ended = true; f.cancel != nil {
		f.cancel()
	}
	if o.download == f {
		o.download = nil
	}
	for b := f.first; b <= f.last; b++ {
		if e := f.layer.awaited[b]; e != nil && e.flight == f {
			for _, reader := range e.readers {
				reader <- arrival{err: err}
			}
			delete(f.layer.awaited, b)
		}
	}
}

// endIfDeserted ends f if nobody waits for it, or has lately read the object.
func (o *object) endIfDeserted(f *flight) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if f.waiters == 0 && o.readers.Gone() {
		o.end(f, context.Canceled)
	}
}

// await waits for a claim on block b. The last reader to leave a flight ends it.
func (o *object) await(ctx context.Context, l *layer, b int64, c claim) arrival {
	select {
	case arrived := <-c.wait:
		return arrived
	case <-ctx.Done():
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	e := l.awaited[b]
	if e == nil || !slices.Contains(e.readers, c.wait) {
		return <-c.wait // It has just been sent.
	}
	e.readers = slices.DeleteFunc(e.readers, func(reader chan arrival) bool { return reader == c.wait })
	if c.flight.waiters--; c.flight.waiters == 0 {
		o.end(c.flight, context.Canceled)
	}
	return arrival{err: ctx.Err()}
}

// deliver gives block b, which the caller holds in memory, to those who wait for it.
func (o *object) deliver(l *layer, b int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if e := l.awaited[b]; e != nil {
		for _, reader := range e.readers {
			reader <- arrival{entry: l.Peek(b)}
		}
		e.flight.waiters -= len(e.readers)
		delete(l.awaited, b)
	}
}
