package cache

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
)

func fillWith(b byte) func(context.Context, []byte) error {
	return func(_ context.Context, dst []byte) error {
		copy(dst, bytes.Repeat([]byte{b}, len(dst)))
		return nil
	}
}

func load(t *testing.T, c *Cache, i int64, size int) *Entry {
	t.Helper()
	e, err := c.Bytes(t.Context(), Key{Index: i}, size, fillWith(byte(i)))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestConcurrentMissesShareOneLoad(t *testing.T) {
	c, loads := New(1<<20), new(atomic.Int32)
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() {
			got, err := Value(t.Context(), c, Key{}, func(context.Context) (int32, int64, error) { return loads.Add(1), 4, nil })
			if got != 1 || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	if readers.Wait(); c.Stats().Hits != 15 || c.Stats().Misses != 1 {
		t.Errorf("%+v", c.Stats())
	}
}

func TestFailuresAreNotKept(t *testing.T) {
	c := New(1 << 20)
	_, err := c.Bytes(t.Context(), Key{}, 1<<16, func(context.Context, []byte) error { panic("a bug") })
	if !errors.Is(err, fault.ErrPanic) || c.Has(Key{}) || c.Stats().Used != 0 {
		t.Errorf("error %v, %+v", err, c.Stats())
	}
}

func TestPeekNeverWaits(t *testing.T) {
	c := New(1 << 20)
	_, _ = c.Bytes(t.Context(), Key{}, 1, func(context.Context, []byte) error {
		if c.Peek(Key{}) != nil || !c.Has(Key{}) {
			t.Error("an entry that is being loaded is given out, or unknown")
		}
		return nil
	})
	if c.Peek(Key{}) == nil {
		t.Error("a loaded entry is not given out")
	}
}

func TestWhatIsUsedOutlivesWhatIsNot(t *testing.T) {
	c := New(1 << 20)
	pinned := load(t, c, -1, 1<<16)
	for i := range int64(100) {
		load(t, c, 0, 1<<16).Release()
		load(t, c, i, 1<<16).Release()
	}
	c.Forget(Key{Index: -1})
	if stats := c.Stats(); !c.Has(Key{Index: -1}) || pinned.Bytes()[0] != 0xff || stats.Misses > 103 || stats.Used > stats.Budget {
		t.Errorf("%+v", stats)
	}
}

func TestBuffersAreRecycled(t *testing.T) {
	c, buffers := New(1<<20), map[*byte]bool{}
	for i := range int64(200) {
		e := load(t, c, i, 250_000+int(i))
		buffers[&e.Bytes()[0]] = true
		e.Release()
	}
	if len(buffers) > 4 {
		t.Errorf("%d buffers were used", len(buffers))
	}
}

func TestBytesStayExactUnderPressure(t *testing.T) {
	c := New(2 << 20)
	c.SpillTo(t.TempDir(), nil)
	var readers sync.WaitGroup
	for seed := range uint64(8) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 500 {
				i := random.Int64N(100)
				size := int(i * i * 50)
				e, err := c.Spill(t.Context(), Key{Index: i}, size, i%2<<20, fillWith(byte(i)))
				if err != nil || bytes.Count(e.Bytes(), []byte{byte(i)}) != size {
					t.Errorf("entry %d: error %v or wrong bytes", i, err)
					return
				}
				e.Release()
				c.Forget(Key{Index: random.Int64N(300)})
			}
		})
	}
	readers.Wait()
	load(t, c, 1000, 1).Release()
	if held := c.memory.used + c.memory.arena.warmBytes; held > c.Budget()+spareBytes {
		t.Errorf("the cache holds %d bytes", held)
	}
}

func TestWhatOutgrowsTheBudgetIsDecodedOnce(t *testing.T) {
	dir := t.TempDir()
	for _, place := range []string{dir, filepath.Join(os.DevNull, "impossible")} {
		c, reported := New(1<<20), false
		c.SpillTo(place, func(error) { reported = true })
		for i := range int64(100) {
			load(t, c, 7, 4<<20).Release()
			load(t, c, 100+i, 1<<16).Release()
		}
		files, _ := os.ReadDir(dir)
		if stats, spills := c.Stats(), c.SpillRoom() > 0; stats.Misses != 101 || len(files) > 0 || (stats.Spilled > 0) != spills || reported == spills {
			t.Errorf("%s: files %v, reported %v, %+v", place, files, reported, stats)
		}
		if c.Close(); c.Stats().Used+c.Stats().Spilled != 0 {
			t.Errorf("%s: after Close, %+v", place, c.Stats())
		}
	}
}
