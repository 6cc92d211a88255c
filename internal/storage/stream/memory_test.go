package stream

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func idleIn(p *Pool) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.idle.Len()
}

func TestWindowsAreChargedAndGivenUp(t *testing.T) {
	const window = 64 << 20
	stored := source.Bytes("stored", packWithWindow(Zstd, sourcetest.Content(1<<20), window))
	synctest.Test(t, func(t *testing.T) {
		rt := sized(3 * window)
		defer rt.Close()
		pool := NewPool(Options{Runtime: rt})
		for range 6 {
			must(must(pool.Open(stored, Zstd, -1)).ReadAt(t.Context(), make([]byte, 1), 0))
		}
		synctest.Wait()
		if kept, used := idleIn(pool), rt.Cache.Stats().Used; kept != 2 || used < 2*window {
			t.Errorf("%d windows are kept, and %d bytes are charged", kept, used)
		}
		time.Sleep(patience + time.Second)
		if kept, used := idleIn(pool), rt.Cache.Stats().Used; kept != 0 || used >= window {
			t.Errorf("later, %d windows are kept, and %d bytes are charged", kept, used)
		}
	})
}

// leaving is a source whose reader leaves once it has come to an offset.
type leaving struct {
	*watched
	at    int64
	leave context.CancelFunc
}

func (l leaving) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if ctx.Err() != nil && off == 0 {
		return 0, ctx.Err()
	} else if off >= l.at {
		l.leave()
	}
	return l.watched.ReadAt(ctx, p, off)
}

func TestMeasureStopsWithItsReaderAndGoesOnForTheNext(t *testing.T) {
	content := sourcetest.Content(8 << 20)
	src := &watched{stored: pack(Zstd, content)}
	ctx, leave := context.WithCancel(t.Context())
	s := open(Options{}, leaving{src, src.Size() / 4, leave}, Zstd, -1)
	_, err := source.Measure(ctx, s)
	first := src.passes()
	if !errors.Is(err, context.Canceled) || first > 0.6 {
		t.Errorf("got %v after %.2f passes", err, first)
	}
	size, err := source.Measure(t.Context(), s)
	if passes := first + src.passes(); err != nil || size != int64(len(content)) || passes > 1.01 {
		t.Errorf("got %d and %v after %.2f passes", size, err, passes)
	}
}

func TestMeasureFails(t *testing.T) {
	content := sourcetest.Content(1 << 20)
	src, outage := &watched{stored: pack(Gzip, content)}, fault.Transientf("outage")
	s := open(Options{}, src, Gzip, -1)
	src.failure.Store(&outage)
	if _, err := source.Read(t.Context(), s, 0, 1); !errors.Is(err, outage) {
		t.Errorf("got %v", err)
	}
	src.failure.Store(nil)
	if size, err := source.Measure(t.Context(), s); err != nil || size != int64(len(content)) {
		t.Errorf("after the outage, got %d and %v", size, err)
	}
	cut := open(Options{}, source.Bytes("cut", src.stored[:len(src.stored)/2]), Gzip, -1)
	if _, err := source.Measure(t.Context(), cut); !errors.Is(err, fault.ErrDamaged) || source.Settle(t.Context(), cut) != nil {
		t.Errorf("a cut stream gave %v", err)
	}
}
