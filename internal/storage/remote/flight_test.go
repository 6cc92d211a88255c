package remote

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

// landed waits for every flight of an object.
func landed(o *object) {
	for _, l := range []*layer{&o.blocks, &o.pieces} {
		for b := int64(0); b*l.size < o.Size(); b++ {
			o.mu.Lock()
			coming := l.awaited[b] != nil
			o.mu.Unlock()
			if coming {
				c := o.claim(context.Background(), l, b, b, 0)[0]
				if c.flight != nil {
					c.arrival = <-c.wait
				}
				c.entry.Release()
			}
		}
	}
}

func TestReadingAheadStopsAtTheEndOfAMember(t *testing.T) {
	const size, step = 2 << 20, 128 << 10
	s := newWebSite(t)
	s.Put("file", content)
	file := s.file(t.Context()).(*object)
	read := func(start, n int) int64 {
		s.Traffic()
		member := source.Section(source.Section(file, 100, file.Size()-100), int64(start-100), size)
		for off := 0; off < n; off += step {
			sourcetest.Expect(t, member, content[start:][:size], off, step)
		}
		landed(file)
		_, bytes := s.Traffic()
		return bytes
	}
	sourcetest.Expect(t, file, content, 1000, 24) // a header
	if bytes := read(1024, size); bytes > size+blockSize {
		t.Errorf("one member took %d bytes", bytes)
	}
	if bytes := read(1024+size, step); bytes < size {
		t.Errorf("going on to the next member fetched only %d bytes", bytes)
	}
}

func TestScatteredRangesAreQueuedAndFetchLittleMore(t *testing.T) {
	const count, size, stride = 150, 100 << 10, 200 << 10
	s, data := newWebSite(t), sourcetest.Content(count*stride)
	s.Put("file", data)
	s.options.Disk = diskcache.New(t.TempDir(), diskcache.DefaultLimit, nil)
	order := rand.New(rand.NewPCG(1, 2)).Perm(count)
	for _, limit := range []int64{count * size * 4 / 3, 0} { // The second mount finds them on disk.
		s.options.Runtime = sized(256 << 20)
		file := s.file(t.Context()).(*object)
		s.Traffic()
		for _, i := range order {
			source.Prefetch(file, int64(i*stride+512), size)
		}
		landed(file)
		requests, bytes := s.Traffic()
		for _, i := range order {
			sourcetest.Expect(t, file, data, i*stride+512, size)
		}
		landed(file)
		if late, _ := s.Traffic(); late != 0 || requests > count || bytes > limit {
			t.Errorf("%d requests for %d bytes, and %d more when they were read", requests, bytes, late)
		}
		s.options.Close()
	}
}

// holdOne has the server hold a request until proceed is closed or the client hangs up.
func holdOne(s *site) (arrived, proceed, hungUp chan struct{}) {
	arrived, proceed, hungUp = make(chan struct{}), make(chan struct{}), make(chan struct{})
	s.Inject(1, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		close(arrived)
		select {
		case <-proceed:
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
			close(hungUp)
		}
	})
	return arrived, proceed, hungUp
}

func TestARequestEndsWithItsLastReader(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	for _, shared := range []bool{false, true} {
		file := s.file(t.Context()).(*object)
		arrived, proceed, hungUp := holdOne(s)
		ctx, leave := context.WithCancel(t.Context())
		var reader sync.WaitGroup
		reader.Go(func() {
			if _, err := file.ReadAt(ctx, make([]byte, 10), 0); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
		<-arrived
		var other claim
		if shared {
			other = file.claim(t.Context(), &file.blocks, 0, 0, 0)[0]
		}
		leave()
		if reader.Wait(); shared {
			close(proceed)
			if got := <-other.wait; got.err != nil {
				t.Errorf("the reader that stayed got %v", got.err)
			}
		} else {
			<-hungUp
		}
		sourcetest.Expect(t, file, content, 0, 10)
		if failure := file.Traits().Failure; failure != nil {
			t.Errorf("%v is remembered", failure.Err)
		}
	}
}

func TestCloseEndsWorkAhead(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	s.options.Runtime = sized(64 << 20)
	file := s.file(t.Context())
	arrived, _, hungUp := holdOne(s)
	source.Prefetch(file, 0, blockSize)
	<-arrived
	s.options.Close()
	<-hungUp
}
