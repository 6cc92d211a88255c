package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// minFetch is how far past its start a read that misses is fetched, so that
	// a header and the sample after it take one request.
	minFetch = 128 << 10
	// maxGap is how many blocks that are not needed one request may span.
	maxGap = 1
	// batch is how many blocks one read waits for, and so pins, at a time.
	batch = 8 * maxRequest
	// diskPrefix begins each key in the disk cache. Entries without it may hold
	// what a server decompressed on the way.
	diskPrefix = "2 "
)

var buffers = sync.Pool{New: func() any { return new([blockSize]byte) }}

// An object is one version of a remote file.
type object struct {
	store   *store
	at      address
	version version
	key     string
	seen    time.Time // by this machine's clock
	owner   cache.Owner
	failure source.LastFailure
	readers readahead.Tracker
	content lazy.Value[source.Source] // see decoded

	mu sync.Mutex
	// awaited has an entry for each block that is on its way, with those who wait.
	awaited  map[int64][]chan<- arrival
	download chan struct{} // wakes the download of the whole object; nil if there is none
	sums     []uint64      // of the blocks so far, where the version is not validated
}

// An arrival is a block for a reader to release, or why there is none.
type arrival struct {
	entry *cache.Entry
	err   error
}

func (s *store) newObject(at address, v version) *object {
	v.NoRanges = v.NoRanges || !v.validated()
	return &object{store: s, at: at, version: v, key: keyOf(at, v), seen: time.Now(), owner: cache.NewOwner()}
}

func (o *object) Name() string { return o.at.name() }
func (o *object) Size() int64  { return o.version.Size }

func (o *object) Traits() source.Traits {
	return source.Traits{Remote: true, Failure: o.failure.Load(), Origin: source.Origin{ModTime: o.version.Modified}}
}

func (o *object) Key() string { return o.key }

// keyOf is empty unless a later process can tell the version from every other.
func keyOf(at address, v version) string {
	switch {
	case v.hasStrongETag():
		return fmt.Sprintf("%s %d %q", at.lastingID(), v.Size, bareETag(v.ETag))
	case v.settled():
		return fmt.Sprintf("%s %d %d%s;", at.lastingID(), v.Size, v.Modified.Unix(), bareETag(v.ETag))
	}
	return ""
}

func (o *object) diskKey(b int64) string {
	return diskPrefix + diskcache.BlockKey(o.key, uint64(o.owner), b)
}

func (o *object) blocks() int64 { return (o.Size()-1)/blockSize + 1 }

func (o *object) length(b int64) int { return int(min(blockSize, o.Size()-b*blockSize)) }

func (o *object) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, o.Size(), func(p []byte, off int64) error {
		return o.each(ctx, off, int64(len(p)), func(b []byte, pin source.Pin) {
			p = p[copy(p, b):]
			pin.Release()
		})
	})
}

func (o *object) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return o.each(ctx, off, n, loan.Add)
}

// each hands over the pieces of a range, and a pin for each.
func (o *object) each(ctx context.Context, off, n int64, use func(b []byte, pin source.Pin)) error {
	end := off + n
	ahead := o.readers.Observe(o.store.ahead, off, n, 0).Ahead
	from, to := ahead.From, ahead.To
	o.dropBehind(from, to)
	for first := off / blockSize; first*blockSize < end; first += batch {
		last := min((end-1)/blockSize, first+batch-1)
		claims := o.claim(ctx, first, last, (off+min(minFetch, o.Size()-off)-1)/blockSize)
		o.Prefetch(from, to-from)
		from = to
		var failure error
		for i, c := range claims {
			if c.wait != nil {
				c.arrival = <-c.wait
			}
			switch start := (first + int64(i)) * blockSize; {
			case c.err != nil:
				failure = c.err
			case failure != nil:
				c.entry.Release()
			default:
				b := c.entry.Bytes()
				use(b[max(off-start, 0):min(end-start, int64(len(b)))], c.entry)
			}
		}
		if failure != nil {
			return o.failure.Note(failure)
		}
	}
	return nil
}

// dropBehind frees as much memory behind a reader as the range that is about to
// be read ahead of it, where the disk cache can give those blocks again.
func (o *object) dropBehind(from, to int64) {
	if o.store.Disk.Limit() < o.Size() {
		return
	}
	lag := o.store.ahead.Max + o.store.ahead.Max/2
	for b := max(from-lag, 0) / blockSize; b < (to-lag)/blockSize; b++ {
		o.store.Cache.Forget(cache.Key{Owner: o.owner, Index: b})
	}
}

// A claim is a block that is at hand, or the channel on which it will arrive.
type claim struct {
	arrival
	wait chan arrival
}

// claim finds blocks first to last, and requests those that are nowhere. Such a
// request goes on to block extra.
func (o *object) claim(ctx context.Context, first, last, extra int64) []claim {
	claims := make([]claim, last-first+1)
	complete := true
	for i := range claims {
		claims[i].entry = o.find(ctx, first+int64(i))
		complete = complete && claims[i].entry != nil
	}
	if complete {
		return claims
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	var missing []int64
	for i := range claims {
		b, c := first+int64(i), &claims[i]
		if c.entry == nil {
			c.entry = o.peek(b) // It may have arrived meanwhile.
		}
		if c.entry != nil {
			continue
		}
		if o.expect(b) {
			missing = append(missing, b)
		}
		c.wait = make(chan arrival, 1)
		o.awaited[b] = append(o.awaited[b], c.wait)
	}
	if extra > last && len(missing) > 0 && !o.has(extra) && o.expect(extra) {
		missing = append(missing, extra)
	}
	o.request(missing, false)
	return claims
}

// expect notes that block b is on its way, and reports whether that is news.
func (o *object) expect(b int64) bool {
	if _, ok := o.awaited[b]; ok {
		return false
	}
	if o.awaited == nil {
		o.awaited = map[int64][]chan<- arrival{}
	}
	o.awaited[b] = nil
	return true
}

// Prefetch implements source.Prefetcher.
func (o *object) Prefetch(off, n int64) {
	if n = min(n, o.Size()-off, o.store.ahead.Max); off < 0 || n <= 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	var missing []int64
	for b := off / blockSize; b*blockSize < off+n; b++ {
		if _, coming := o.awaited[b]; !coming && !o.has(b) && o.expect(b) {
			missing, n = append(missing, b), max(n, min(minFetch, o.Size()-off))
		}
	}
	o.request(missing, true)
}

func (o *object) has(b int64) bool {
	return o.store.Cache.Has(cache.Key{Owner: o.owner, Index: b}) || o.store.Disk != nil && o.store.Disk.Has(o.diskKey(b))
}

func (o *object) peek(b int64) *cache.Entry {
	return o.store.Cache.Peek(cache.Key{Owner: o.owner, Index: b})
}

var errNotOnDisk = errors.New("the block is not on disk")

// find returns block b from memory or from the disk, or nil.
func (o *object) find(ctx context.Context, b int64) *cache.Entry {
	if entry := o.peek(b); entry != nil || !o.has(b) {
		return entry
	}
	entry, err := o.store.Cache.Bytes(ctx, cache.Key{Owner: o.owner, Index: b}, o.length(b), func(_ context.Context, dst []byte) error {
		if n, ok := o.store.Disk.Get(o.diskKey(b), dst); !ok || n != len(dst) {
			return errNotOnDisk
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return entry
}

// publish puts a copy of block b in memory.
func (o *object) publish(ctx context.Context, b int64, data []byte) arrival {
	for {
		entry, err := o.store.Cache.Bytes(ctx, cache.Key{Owner: o.owner, Index: b}, len(data), func(_ context.Context, dst []byte) error {
			copy(dst, data)
			return nil
		})
		if !errors.Is(err, errNotOnDisk) {
			return arrival{entry, err}
		}
	}
}

// deliver gives a block to those who wait for it, and keeps it: on disk, and
// in memory if it is awaited or hot.
func (o *object) deliver(ctx context.Context, b int64, data []byte, hot bool) {
	if disk, key := o.store.Disk, o.diskKey(b); !disk.Has(key) {
		disk.Put(key, data)
	}
	o.mu.Lock()
	_, awaited := o.awaited[b]
	o.mu.Unlock()
	if awaited || hot {
		if kept := o.publish(ctx, b, data); kept.err == nil {
			defer kept.entry.Release()
		}
	}
	o.mu.Lock()
	waiting := o.awaited[b]
	delete(o.awaited, b)
	o.mu.Unlock()
	for _, reader := range waiting {
		reader <- o.publish(ctx, b, data)
	}
}

// abandon fails those who wait for block b. The caller holds the lock.
func (o *object) abandon(b int64, err error) {
	for _, reader := range o.awaited[b] {
		reader <- arrival{err: err}
	}
	delete(o.awaited, b)
}
