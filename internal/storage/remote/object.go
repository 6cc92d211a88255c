package remote

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/blocks"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// minFetch is how far past its start a read that misses is fetched, so that
	// a header and the sample after it take one request.
	minFetch = 128 << 10
	// batch is how many blocks one read waits for, and so pins, at a time.
	batch = 8 * maxRequest
	// diskPrefix begins each key in the disk cache. Entries without it may hold
	// what a server decompressed on the way.
	diskPrefix = "2 "
)

// An object is one version of a remote file.
type object struct {
	client  *client
	at      address
	version backend.Version
	key     string
	seen    time.Time // by this machine's clock
	failure source.LastFailure
	readers blocks.Readers
	content lazy.Value[source.Source] // see decoded
	// pieces hold short, scattered ranges, for which blocks would be mostly waste.
	blocks, pieces layer

	mu       sync.Mutex
	hinted   int64    // the end of the last range that Prefetch was given
	download *flight  // of the whole object, or nil
	sums     []uint64 // of the blocks so far, where the version is not validated
}

// A layer is an object cut into blocks of one size.
type layer struct {
	blocks.Set
	size int64
	// awaited has an entry for each block that is on its way. It is under the object's lock.
	awaited map[int64]*expected
}

func (s *client) newObject(at address, v backend.Version) *object {
	v.NoRanges = v.NoRanges || !v.Validated()
	o := &object{client: s, at: at, version: v, key: keyOf(at, v), seen: time.Now()}
	var blockKey, pieceKey string
	if o.key != "" {
		blockKey, pieceKey = diskPrefix+o.key, diskPrefix+"pieces of "+o.key
	}
	o.blocks = layer{Set: blocks.NewSet(s.Cache, s.Disk, blockKey), size: blockSize}
	o.pieces = layer{Set: blocks.NewSet(s.Cache, s.Disk, pieceKey), size: pieceSize}
	return o
}

func (o *object) Name() string { return o.at.name() }
func (o *object) Size() int64  { return o.version.Size }

func (o *object) Traits() source.Traits {
	return source.Traits{Remote: true, Failure: o.failure.Load(), Origin: source.Origin{ModTime: o.version.Modified}}
}

func (o *object) Key() string { return o.key }

// keyOf is empty unless a later process can tell the version from every other.
func keyOf(at address, v backend.Version) string {
	switch {
	case v.HasStrongETag():
		return fmt.Sprintf("%s %d %q", at.lastingID(), v.Size, backend.BareETag(v.ETag))
	case v.Settled():
		return fmt.Sprintf("%s %d %d%s;", at.lastingID(), v.Size, v.Modified.Unix(), backend.BareETag(v.ETag))
	}
	return ""
}

func (o *object) lastBlock() int64 { return (o.Size() - 1) / blockSize }

func (o *object) length(l *layer, b int64) int { return int(min(l.size, o.Size()-b*l.size)) }

func (o *object) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return bounded{o, 0}.ReadAt(ctx, p, off)
}

func (o *object) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return o.each(ctx, off, n, 0, loan.Add)
}

// Until implements source.Bounder.
func (o *object) Until(end int64) source.Source { return bounded{o, end} }

// bounded is an object as a reader sees it whose unit ends at unitEnd.
type bounded struct {
	*object
	unitEnd int64
}

func (o bounded) Until(end int64) source.Source {
	return bounded{o.object, blocks.Nearer(o.unitEnd, end)}
}

func (o bounded) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, o.Size(), func(p []byte, off int64) error {
		return o.each(ctx, off, int64(len(p)), o.unitEnd, func(b []byte, pin source.Pin) {
			p = p[copy(p, b):]
			pin.Release()
		})
	})
}

func (o bounded) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	return o.each(ctx, off, n, o.unitEnd, loan.Add)
}

// each hands over the parts of a range, and a pin for each.
func (o *object) each(ctx context.Context, off, n, unitEnd int64, use func(b []byte, pin source.Pin)) error {
	end, l, policy := off+n, &o.blocks, o.client.ahead
	extra := (off + min(minFetch, o.Size()-off) - 1) / blockSize
	if unitEnd > off {
		extra = min(extra, (unitEnd-1)/blockSize)
	}
	if o.inPieces(off, end) {
		// Among many scattered reads, some lie near each other by chance.
		l, extra, policy.Gap = &o.pieces, 0, pieceSize
	}
	if o.fitsOnDisk() {
		policy.Keep = min(policy.Keep, readahead.Disorder) // A straggler needs no request.
	} else if o.Size() <= o.client.Cache.Budget() {
		policy.DropAfter = 0 // Only memory can spare a second pass its requests.
	}
	ahead := o.readers.Begin(&o.blocks.Set, policy, off, n, unitEnd)
	defer o.readers.End()
	ahead = o.inExtents(ahead, end, unitEnd)
	for first := off / l.size; first*l.size < end; first += batch {
		claims := o.claim(ctx, l, first, min((end-1)/l.size, first+batch-1), extra)
		o.prefetch(ahead.From, ahead.Len(), forRun)
		ahead.From = ahead.To
		var failure error
		for i, c := range claims {
			if c.flight != nil {
				c.arrival = o.await(ctx, l, first+int64(i), c)
			}
			switch start := (first + int64(i)) * l.size; {
			case c.err != nil:
				failure = c.err
			case failure != nil:
				c.entry.Release()
			default:
				b := c.entry.Bytes()
				use(b[max(off-start, 0):min(end-start, int64(len(b)))], c.entry)
			}
		}
		if failure != nil && ctx.Err() != nil {
			return ctx.Err() // The object has not failed its other readers.
		} else if failure != nil {
			return o.failure.Note(failure)
		}
	}
	if policy.DropAfter > 0 && !cache.Rereads(ctx) {
		o.retire(ctx, l, off, end)
	}
	return nil
}

// retire gives up the memory of what has been read, where no run leaves it behind.
func (o *object) retire(ctx context.Context, l *layer, off, end int64) {
	switch {
	case l == &o.pieces: // Those at either end may also be a neighbour's.
		off += pieceSize - 1
	case o.Size() > extentSize || !cache.IsAhead(ctx):
		return
	case end == o.Size(): // It is a chunk that is being decoded for a reader.
		end += blockSize - 1
	}
	for b := off / l.size; b < end/l.size; b++ {
		l.Retire(b)
	}
}

func (o *object) fitsOnDisk() bool { return o.Size() <= o.client.Disk.Limit() }

// An arrival is a block for a reader to release, or why there is none.
type arrival struct {
	entry *cache.Entry
	err   error
}

// A claim is a block that is at hand, or that a flight will send to wait.
type claim struct {
	arrival
	flight *flight
	wait   chan arrival
}

// claim finds blocks first to last, and requests those that are nowhere. Such a
// request goes on to block extra.
func (o *object) claim(ctx context.Context, l *layer, first, last, extra int64) []claim {
	claims := make([]claim, last-first+1)
	complete := true
	for i := range claims {
		b, c := first+int64(i), &claims[i]
		if c.entry = l.Peek(b); c.entry == nil && l == &o.blocks {
			c.entry = l.Load(ctx, b, o.length(l, b), nil)
		}
		complete = complete && c.entry != nil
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
			c.entry = l.Peek(b) // It may have arrived meanwhile.
		}
		if c.entry == nil && l.awaited[b] == nil {
			missing = append(missing, b)
		}
	}
	if extra > last && len(missing) > 0 && l.awaited[extra] == nil && !l.Has(extra) {
		missing = append(missing, extra)
	}
	o.plan(l, missing, forReader)
	for i := range claims {
		if c := &claims[i]; c.entry == nil {
			e := l.awaited[first+int64(i)]
			c.flight, c.wait = e.flight, make(chan arrival, 1)
			e.readers = append(e.readers, c.wait)
			c.flight.waiters++
		}
	}
	for _, c := range claims {
		if c.flight != nil {
			o.launch(c.flight)
		}
	}
	return claims
}
