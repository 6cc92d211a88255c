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
	"testing/fstest"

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
	c.SpillTo(t.TempDir())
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

func TestSpillUsesAnUnlinkedFileOrElseMemory(t *testing.T) {
	dir := t.TempDir()
	for place, spills := range map[string]bool{dir: true, filepath.Join(os.DevNull, "impossible"): false} {
		c := New(1 << 20)
		c.SpillTo(place)
		e, err := c.Spill(t.Context(), Key{}, 1<<16, 1<<20, fillWith(7))
		files, _ := os.ReadDir(dir)
		if err != nil || e.Bytes()[0] != 7 || len(files) > 0 || (c.Stats().Spilled > 0) != spills {
			t.Errorf("%s: error %v, files %v, %+v", place, err, files, c.Stats())
		}
	}
}

func TestCgroupsLimitMemory(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"none":      {nil, 1000},
		"unlimited": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, 1000},
		"of a parent": {map[string]string{
			"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/memory.max": "300\n", "sys/fs/cgroup/job/step/memory.max": "500\n",
		}, 300},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup": "5:cpu:/a\n4:memory:/docker/a\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "200\n",
		}, 200},
	} {
		root := fstest.MapFS{}
		for path, text := range test.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := limitByCgroup(root, 1000); got != test.want {
			t.Errorf("%s: %d, want %d", name, got, test.want)
		}
	}
}
