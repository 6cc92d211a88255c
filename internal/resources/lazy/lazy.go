// Package lazy holds a value that is made when it is first needed. Unlike
// sync.OnceValues it does not keep a failure, which may be a network's, and the
// work ends when the last of those who wait for it has left.
package lazy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A Value is safe for concurrent use. Its zero value has not been made.
type Value[T any] struct {
	made  atomic.Bool
	value T

	mu      sync.Mutex
	attempt *attempt
}

// An attempt is one call of load, and those who wait for it.
type attempt struct {
	cancel  context.CancelFunc
	done    chan struct{}
	waiters int
	err     error
}

// Get returns the value, and calls load, under fault.Guard, if there is none
// yet. Other callers share that call. Its context has the values of the first
// caller's, and is cancelled once every caller's is.
func (v *Value[T]) Get(ctx context.Context, load func(ctx context.Context) (T, error)) (value T, err error) {
	for !v.made.Load() {
		if ctx.Err() != nil {
			return value, ctx.Err()
		}
		a, own := v.join(ctx, load)
		if a == nil {
			break
		}
		// Another caller's attempt may have been given up just before this one came.
		if err := v.wait(ctx, a); err != nil && (own || !errors.Is(err, context.Canceled)) {
			return value, err
		}
	}
	return v.value, nil
}

// Peek returns the value if it has been made.
func (v *Value[T]) Peek() (value T, made bool) {
	if !v.made.Load() {
		return value, false
	}
	return v.value, true
}

// join returns the running attempt, and whether it started that. It returns nil if the value is made.
func (v *Value[T]) join(ctx context.Context, load func(context.Context) (T, error)) (a *attempt, own bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.made.Load() {
		return nil, false
	}
	if own = v.attempt == nil; own {
		shared, cancel := context.WithCancel(context.WithoutCancel(ctx))
		v.attempt = &attempt{cancel: cancel, done: make(chan struct{})}
		go v.run(shared, v.attempt, load)
	}
	v.attempt.waiters++
	return v.attempt, own
}

func (v *Value[T]) run(ctx context.Context, a *attempt, load func(context.Context) (T, error)) {
	defer a.cancel()
	var value T
	err := fault.Guard(func() (err error) {
		value, err = load(ctx)
		return err
	})
	if a.err = err; err != nil && ctx.Err() != nil {
		a.err = ctx.Err()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.attempt = nil; err == nil {
		v.value = value
		v.made.Store(true)
	}
	close(a.done)
}

// wait leaves when ctx ends. The last to leave sees the work out, so that none outlives its callers.
func (v *Value[T]) wait(ctx context.Context, a *attempt) error {
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
	}
	v.mu.Lock()
	a.waiters--
	last := a.waiters == 0
	v.mu.Unlock()
	if last {
		a.cancel()
		<-a.done
	}
	return ctx.Err()
}
