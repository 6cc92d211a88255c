package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

// inMemory returns a cache that has no spill file.
func inMemory(t *testing.T, budget int64) *Cache {
	c := New(budget)
	c.SpillTo(filepath.Join(os.DevNull, "impossible"), nil)
	t.Cleanup(c.Close)
	return c
}

func TestManyDecodesPeakAtTheBudgetPlusOne(t *testing.T) {
	for _, size := range []int{mib, 3 * mib, 6 * mib} {
		synctest.Test(t, func(t *testing.T) {
			c := inMemory(t, 4*mib)
			var readers sync.WaitGroup
			for i := range int64(64) {
				readers.Go(func() {
					e, err := c.Bytes(t.Context(), Key{Index: i}, size, func(context.Context, []byte) error {
						time.Sleep(time.Second)
						if used := c.Stats().Used; used > c.Budget()+int64(size)+heapCost(0) {
							t.Errorf("with entries of %d bytes, %d are used", size, used)
						}
						return nil
					})
					if err != nil {
						t.Error(err)
						return
					}
					e.Release()
				})
			}
			readers.Wait()
		})
	}
}

func TestWhoWaitsWhenThereIsNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, start := inMemory(t, mib), time.Now()
		outer, err := c.Bytes(t.Context(), Key{Index: 1}, 2*mib, func(ctx context.Context, _ []byte) error {
			if _, err := c.Bytes(Ahead(t.Context()), Key{Index: 2}, mib, fillWith(2)); !errors.Is(err, ErrNoRoom) {
				t.Errorf("work ahead ends with %v", err)
			}
			nested, err := c.Bytes(ctx, Key{Index: 3}, mib, fillWith(3))
			if err == nil {
				nested.Release()
			}
			return err
		})
		if err != nil || time.Since(start) > 0 {
			t.Fatalf("a nested decode ends with %v after %v", err, time.Since(start))
		}
		ctx, cancel := context.WithTimeout(t.Context(), idlePatience/2)
		defer cancel()
		if _, err := c.Bytes(ctx, Key{Index: 4}, mib, fillWith(4)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a reader that leaves the queue gets %v", err)
		}
		load(t, c, 5, mib).Release() // Its own loan is all that is in the way.
		outer.Release()
	})
}

func TestReadersInTheQueueShareOneDecode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, decodes := inMemory(t, mib), new(atomic.Int32)
		_, release, err := c.Reserve(t.Context(), 2*mib)
		if err != nil {
			t.Fatal(err)
		}
		var readers sync.WaitGroup
		for i := range int64(16) {
			readers.Go(func() {
				e, err := c.Bytes(t.Context(), Key{Index: i % 2}, 2*mib, func(context.Context, []byte) error {
					decodes.Add(1)
					time.Sleep(time.Second)
					return nil
				})
				if err == nil {
					e.Release()
				}
			})
		}
		if synctest.Wait(); decodes.Load() != 0 {
			t.Error("a decode began with no room")
		}
		release()
		if readers.Wait(); decodes.Load() != 2 {
			t.Errorf("two entries took %d decodes", decodes.Load())
		}
	})
}

func TestAnotherReaderTakesOverTheLoadOfOneThatLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := inMemory(t, mib)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() {
			_, _ = c.Bytes(ctx, Key{Index: 7}, 1, func(ctx context.Context, _ []byte) error {
				<-ctx.Done()
				return ctx.Err()
			})
		}()
		synctest.Wait()
		if got := load(t, c, 7, 1).Bytes()[0]; got != 7 {
			t.Errorf("it read %d", got)
		}
	})
}

func TestWhatIsParkedGivesWay(t *testing.T) {
	c, evicted := inMemory(t, 4*mib), make(chan struct{})
	if take := c.Park(mib, func() { t.Error("it was evicted with room to spare") }); !take() || c.Stats().Used != 0 {
		t.Errorf("it cannot be taken back: %+v", c.Stats())
	}
	take := c.Park(mib, func() { close(evicted) })
	for i := range int64(8) {
		load(t, c, i, mib).Release()
	}
	if take() {
		t.Fatal("it outlasted twice the budget")
	}
	<-evicted
}
