// Package collector keeps the Go heap within what the cache leaves of its
// budget. That is a setting of the whole process, so only the command uses it.
package collector

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
)

const (
	// allowance is the heap beside the budget, for requests and decodes in progress.
	allowance = 80 << 20
	// minGarbage is the least that may gather between two collections.
	minGarbage = 16 << 20

	interval = 200 * time.Millisecond
	// The process is idle once it has allocated under idleBytes for idleTime.
	idleBytes, idleTime = 1 << 20, 3 * time.Second
)

// Govern sets Go's memory limit until ctx ends, and gives free memory back to
// the system whenever the process falls idle. It never raises a GOMEMLIMIT.
func Govern(ctx context.Context, c *cache.Cache) {
	given := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(given)
	var busy usage // when it was last seen to be busy
	busyAt, lean := time.Now(), int64(0)
	for tick := time.Tick(interval); ; {
		now, stats := measure(), c.Stats()
		debug.SetMemoryLimit(min(given, limit(stats.Budget-stats.Mapped, now)))
		if now.allocated-busy.allocated > idleBytes {
			busy, busyAt = now, time.Now()
		} else if time.Since(busyAt) > idleTime && now.resident > lean+minGarbage {
			runtime.GC() // Pooled buffers outlive one collection.
			debug.FreeOSMemory()
			lean = measure().resident
		}
		lean = min(lean, now.resident)
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// limit follows a live heap that is larger than its share of the budget, as a
// table of millions of files is. A limit below that would collect without end.
func limit(share int64, u usage) int64 {
	share = min(max(share, 0), math.MaxInt64/2)
	return max(share+allowance, u.overhead+u.live+max(u.live/2, minGarbage))
}

// usage is the Go runtime's memory, in bytes.
type usage struct {
	live      int64 // after the last collection
	overhead  int64 // stacks and the runtime's own tables
	resident  int64
	allocated int64 // since the start
}

func measure() usage {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/heap/allocs:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
	}
	metrics.Read(samples)
	at := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	resident := at(2) - at(3)
	return usage{live: at(0), allocated: at(1), resident: resident, overhead: resident - at(4) - at(5)}
}
