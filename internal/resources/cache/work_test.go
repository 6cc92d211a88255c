package cache

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestLargeDecodesInsideSmallOnesWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget, size = 4 * mib, mib
		c := inMemory(t, budget)
		var readers sync.WaitGroup
		for i := range int64(64) {
			readers.Go(func() {
				e, err := c.Bytes(t.Context(), Key{Index: i}, 100, func(ctx context.Context, _ []byte) error {
					inner, err := c.Bytes(ctx, Key{Index: i, Part: 1}, size, func(context.Context, []byte) error {
						if time.Sleep(time.Second); c.Stats().Used > budget+2*size {
							t.Errorf("%d bytes are used", c.Stats().Used)
						}
						return nil
					})
					if err == nil {
						inner.Release()
					}
					return err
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

func TestScratchMemoryCountsAgainstTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget, size, scratch = 64 * mib, 2 * mib, 8 * mib
		c := inMemory(t, budget)
		var readers sync.WaitGroup
		for i := range int64(64) {
			readers.Go(func() {
				ctx, done, err := c.Work(t.Context(), scratch)
				if err != nil {
					t.Error(err)
					return
				}
				defer done()
				e, err := c.Bytes(ctx, Key{Index: i}, size, func(context.Context, []byte) error {
					time.Sleep(time.Second)
					if total := c.Stats().Used + c.working.Load(); total > budget+freeWork+size+scratch {
						t.Errorf("entries and scratch memory take %d bytes", total)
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
