package remote

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
)

var (
	errWrongRange = permanent{errors.New("the server answered with another range than was asked for")}
	errReplaced   = permanent{errors.New("it was replaced or deleted after it was opened; mount it again")}
)

// request starts fetching blocks, which are in order and expected, with near
// ones merged. Reading ahead gives way when too many requests are open. The
// caller holds the lock.
func (o *object) request(blocks []int64, ahead bool) {
	if len(blocks) > 0 && o.version.NoRanges {
		o.wakeDownload()
		return
	}
	for len(blocks) > 0 {
		n := 1
		for n < len(blocks) && blocks[n]-blocks[n-1] <= maxGap+1 && blocks[n]-blocks[0] < maxRequest {
			n++
		}
		run := blocks[:n]
		blocks = blocks[n:]
		if !ahead {
			go o.fetch(context.TODO(), run)
			continue
		}
		select {
		case o.store.slots <- struct{}{}:
			go func() {
				o.fetch(context.TODO(), run)
				<-o.store.slots
			}()
		default:
			for _, b := range run {
				delete(o.awaited, b)
			}
		}
	}
}

// fetch gets a run of blocks with one request, if all goes well.
func (o *object) fetch(ctx context.Context, run []int64) {
	next := run[0]
	err := o.transfer(ctx, next, run[len(run)-1], func(b int64, data []byte) bool {
		o.deliver(ctx, b, data, false)
		next = b + 1
		return true
	})
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, b := range run {
		if b >= next {
			o.abandon(b, err)
		}
	}
}

// transfer hands blocks first to last to use, until that returns false. After
// a failure it asks for the rest only, if it can tell that the version is the same.
func (o *object) transfer(ctx context.Context, first, last int64, use func(b int64, data []byte) bool) error {
	buffer := buffers.Get().(*[blockSize]byte)
	defer buffers.Put(buffer)
	off, end := first*blockSize, last*blockSize+int64(o.length(last))
	furthest := off
	return fault.Guard(func() error {
		return o.store.retry(ctx, o.at, func(a *attempt) error {
			if !o.version.validated() {
				off = 0
			}
			body, err := o.openAt(a, off, end)
			if err != nil {
				return err
			}
			defer body.Close()
			for off < end {
				b := off / blockSize
				block := buffer[:o.length(b)]
				n, err := io.ReadFull(a.watch(body), block[off%blockSize:])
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
	})
}

var blockSeed = maphash.MakeSeed()

// matches reports whether block b is what it was when it was first fetched. An
// object with no validator is always fetched from its start, so if every block
// on the way matches, all that has been served is of one version.
func (o *object) matches(b int64, data []byte) bool {
	if o.version.validated() {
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
	r, err := getStored(a, o.at, request{off: off, n: end - off, whole: !o.version.validated(), acceptsGzip: o.version.Encoding == "gzip"})
	switch {
	case hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusRequestedRangeNotSatisfiable) || errors.Is(err, errDirectory):
		return nil, errReplaced
	case err != nil:
		return nil, err
	case !o.version.same(r.version):
		err = errReplaced
	case r.start > off:
		err = errWrongRange
	default:
		_, err = io.CopyN(io.Discard, a.watch(r.body), off-r.start)
	}
	if err != nil {
		r.body.Close()
		return nil, err
	}
	return r.body, nil
}

// wakeDownload serves the expected blocks from a server that ignores ranges.
// The caller holds the lock.
func (o *object) wakeDownload() {
	if o.download == nil {
		o.download = make(chan struct{}, 1)
		go o.downloadWhole(context.TODO(), o.download)
	}
	select {
	case o.download <- struct{}{}:
	default:
	}
}

// downloadWhole goes through the object for as long as blocks are expected.
func (o *object) downloadWhole(ctx context.Context, wake <-chan struct{}) {
	if o.blocks() > maxRequest {
		o.store.advised.Do(func() {
			cause := "ignores range requests"
			if !o.version.validated() {
				cause = "gives no strong ETag or Last-Modified with which to join ranges"
			}
			o.store.Log.Warnf("%s: the server %s, so files are downloaded from their start into the disk cache; keep --disk-cache-size above their size, or use another server", o.Name(), cause)
		})
	}
	for more := true; more; {
		err := o.transfer(ctx, 0, o.blocks()-1, func(b int64, data []byte) bool {
			o.deliver(ctx, b, data, false)
			return b == o.blocks()-1 || o.wantedAfter(b, wake)
		})
		o.mu.Lock()
		if err != nil {
			for b := range o.awaited {
				o.abandon(b, err)
			}
		}
		if more = len(o.awaited) > 0; !more {
			o.download = nil
		}
		o.mu.Unlock()
	}
}

// wantedAfter reports whether a download should go on after block b. If nothing
// is expected it holds the connection for a while, as starting again is costly.
func (o *object) wantedAfter(b int64, wake <-chan struct{}) bool {
	for {
		o.mu.Lock()
		expected, later := len(o.awaited) > 0, false
		for other := range o.awaited {
			later = later || other > b
		}
		o.mu.Unlock()
		if expected {
			return later
		}
		select {
		case <-wake:
		case <-time.After(o.store.Timeout / stallsPerTimeout):
			return false
		}
	}
}
