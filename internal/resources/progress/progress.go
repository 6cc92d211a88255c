// Package progress counts the bytes of long work, for a command to show.
package progress

import (
	"sync"
	"sync/atomic"
	"time"
)

// A Meter is safe for concurrent use. A nil Meter counts nothing.
type Meter struct{ done, total atomic.Int64 }

// Expect announces n more bytes of work.
func (m *Meter) Expect(n int64) {
	if m != nil {
		m.total.Add(n)
	}
}

// Add reports n bytes as done.
func (m *Meter) Add(n int64) {
	if m != nil {
		m.done.Add(n)
	}
}

// Read returns the bytes done and announced so far.
func (m *Meter) Read() (done, total int64) { return m.done.Load(), m.total.Load() }

// Watch calls show with a reading a few times a second, and never after stop has returned.
func (m *Meter) Watch(show func(done, total int64)) (stop func()) {
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-tick:
				show(m.Read())
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		watcher.Wait()
	}
}
