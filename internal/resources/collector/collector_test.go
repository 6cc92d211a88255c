package collector

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
)

func TestTheLimitFollowsTheLiveHeapAndIdleMemoryGoesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget, size = 16 << 20, 256 << 20
		ctx, stop := context.WithCancel(t.Context())
		go Govern(ctx, cache.New(budget))
		if synctest.Wait(); debug.SetMemoryLimit(-1) != budget+allowance {
			t.Errorf("the limit starts at %d", debug.SetMemoryLimit(-1))
		}
		live := make([]byte, size)
		runtime.GC()
		if time.Sleep(2 * interval); debug.SetMemoryLimit(-1) < size+size/2 {
			t.Errorf("with %d bytes live the limit is %d", size, debug.SetMemoryLimit(-1))
		}
		runtime.KeepAlive(live)
		if time.Sleep(2 * idleTime); measure().resident > size/4 {
			t.Errorf("idle, it keeps %d bytes", measure().resident)
		}
		stop()
		if synctest.Wait(); debug.SetMemoryLimit(-1) != math.MaxInt64 {
			t.Error("the limit stays")
		}
	})
}
