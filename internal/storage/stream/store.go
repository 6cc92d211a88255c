package stream

import (
	"container/list"
	"fmt"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// blockSize is the unit in which content is cached and checked.
	blockSize = 256 << 10
	// longSpan is the most content that is decoded again to reach one block.
	// Where seek points lie further apart, blocks go to the disk cache.
	longSpan = 32 << 20
	// ownBudget is the cache of a store that was given none.
	ownBudget = 64 << 20

	// Decoders wait for their readers to come back, within these bounds.
	maxIdle       = 128
	maxIdleMemory = 256 << 20
	// patience is how long one that is costly to replace may overstay them.
	patience = 30 * time.Second
)

// Options configure a Store. Any may be nil.
type Options struct {
	Cache   *cache.Cache
	Indexes *index.Store
	Disk    *diskcache.Cache
	Log     logrus.FieldLogger
	// Meter counts the stored bytes of the first pass over a Sequential source.
	Meter *progress.Meter
}

// A Store is what the streams of one mount share. A nil Store saves nothing.
type Store struct {
	options  Options
	longSpan int64
	ahead    readahead.Policy
	workers  chan struct{} // a token for each that reads ahead
	advised  [len(codecNames)]sync.Once

	// mu guards idle, and the cursors and tables of every stream.
	mu         sync.Mutex
	idle       list.List // of *cursor, the longest idle first
	idleMemory int64
}

var plainStore = sync.OnceValue(func() *Store { return NewStore(Options{}) })

// NewStore returns a store, and starts nothing.
func NewStore(o Options) *Store {
	if o.Cache == nil {
		o.Cache = cache.New(ownBudget)
	}
	window := min(o.Cache.Budget()/16, int64(workers.Cores)*(8<<20))
	return &Store{
		options:  o,
		longSpan: longSpan,
		ahead:    readahead.Policy{Gap: 2 * blockSize, After: 8 * blockSize, Max: window},
		workers:  make(chan struct{}, workers.Cores),
	}
}

// Open returns the content of the stream in src, and reads nothing. size is the
// content's length where a container gives it, and else -1: the source is then
// Sequential until a pass has reached its end.
//
// A stream that is cut or damaged gives what is whole, and then fails. So that
// nobody mistakes it for a shorter one, its size counts at least one byte that
// cannot be read.
func (s *Store) Open(src source.Source, c Codec, size int64) (source.Source, error) {
	if c < Gzip || c > LZ4 {
		return nil, fmt.Errorf("%s: there is no codec %d", src.Name(), int(c))
	}
	if s == nil {
		s = plainStore()
	}
	st := &stream{store: s, src: src, codec: c, declared: max(size, -1), owner: cache.NewOwner()}
	st.moved.L = &s.mu
	return st, nil
}

// park makes a cursor idle, and drops those that are past the bounds.
func (s *Store) park(c *cursor) {
	c.parked, c.memory = time.Now(), c.d.memory+inputBuffer+blockSize
	c.idle = s.idle.PushBack(c)
	s.idleMemory += c.memory
	limit := max(maxIdle, 4*cap(s.workers))
	for e := s.idle.Front(); e != c.idle && (s.idle.Len() > limit || s.idleMemory > maxIdleMemory); {
		old := e.Value.(*cursor)
		e = e.Next()
		if s.idle.Len() > limit || !old.costly() || c.parked.Sub(old.parked) > patience {
			s.unpark(old)
			old.drop()
		}
	}
}

func (s *Store) unpark(c *cursor) {
	s.idle.Remove(c.idle)
	s.idleMemory -= c.memory
	c.idle = nil
}

// recompress says how to write a stream with seek points.
var recompress = map[Codec]string{
	Zstd: "pzstd, which writes many frames",
	XZ:   "xz -T0 --block-size=4MiB",
	LZMA: "deflate, the default method of zip",
}

// advise tells the user, once for each codec, what a lack of seek points costs.
func (s *Store) advise(st *stream) {
	if s.options.Log == nil {
		return
	}
	s.advised[st.codec].Do(func() {
		effect := "it is decoded once into the disk cache, and again whenever that has dropped a part"
		if s.options.Disk == nil {
			effect = "with no disk cache, a read out of order decodes all that lies before it"
		}
		how, ok := recompress[st.codec]
		if !ok {
			how = "gzip"
		}
		s.options.Log.Warnf("%s: this %s stream has no seek point for over %d MiB, so %s; for quick random access recompress it, and others like it, with %s",
			st.Name(), st.codec, s.longSpan>>20, effect, how)
	})
}
