package stream

import (
	"container/list"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/blocks"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// blockSize is the unit in which content is cached and checked. Saved indexes depend on it.
	blockSize = blocks.Size
	// longSpan is the most content that is decoded again to reach one block.
	// Where seek points lie further apart, blocks go to the disk cache.
	longSpan = 32 << 20
)

// Options configure a Pool. Any may be nil.
type Options struct {
	// Runtime's meter counts the stored bytes of the first pass over a Sequential source.
	*resources.Runtime
	Indexes *index.Store
	Disk    *diskcache.Cache
}

// A Pool holds the decoders of one mount's streams, and all else that they share. A nil Pool saves nothing.
type Pool struct {
	options  Options
	longSpan int64
	ahead    readahead.Policy
	advised  [len(codecNames)]sync.Once
	garbage  atomic.Int64 // the windows that were dropped since the last collection

	// mu guards the rest, and the cursors and tables of every stream.
	mu        sync.Mutex
	idle      list.List // of *cursor, the longest idle first
	uncharged int64
}

var plainPool = sync.OnceValue(func() *Pool { return NewPool(Options{}) })

// NewPool returns a pool, and starts nothing.
func NewPool(o Options) *Pool {
	if o.Runtime == nil {
		o.Runtime = resources.New(resources.Options{})
	}
	window := min(o.Cache.Budget()/16, int64(workers.Cores)*(8<<20))
	s := &Pool{options: o, longSpan: longSpan, ahead: readahead.Policy{Gap: 2 * blockSize, After: 8 * blockSize, Max: window}}
	o.OnClose(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.keepIdle(0)
	})
	return s
}

// Open returns the content of the stream in src, and reads nothing. size is the
// content's length where a container gives it, and else -1: the source is then
// Sequential until a pass has reached its end.
//
// A stream that is cut or damaged gives what is whole, and then fails, as does
// source.Measure. So that no copy of it is silently short, its size counts at
// least one byte that cannot be read.
func (s *Pool) Open(src source.Source, c Codec, size int64) (source.Source, error) {
	if c < Gzip || c > LZ4 {
		return nil, fmt.Errorf("%s: there is no codec %d", src.Name(), int(c))
	}
	return s.newStream(src, c, size), nil
}

func (s *Pool) newStream(src source.Source, c Codec, size int64) *stream {
	if s == nil {
		s = plainPool()
	}
	st := &stream{pool: s, src: src, codec: c, declared: max(size, -1)}
	st.blocks = blocks.NewSet(s.options.Cache, s.options.Disk, st.Key())
	st.moved.L = &s.mu
	return st
}

// recompress says how to write a stream with seek points.
var recompress = map[Codec]string{
	Zstd:     "pzstd, which writes many frames",
	XZ:       "xz -T0 --block-size=4MiB",
	LZMA:     "deflate, the default method of zip",
	SevenZip: "7z a -ms=16m, which keeps solid blocks short",
	RAR:      "zip, which is not solid",
}

// advise tells the user, once for each codec, what a lack of seek points costs.
func (s *Pool) advise(st *stream) {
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
