// Package lazy holds a value that is made when it is first needed. Unlike
// sync.OnceValues it does not keep a failure, which may be a network's.
package lazy

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Value is safe for concurrent use. Its zero value has not been made.
type Value[T any] struct {
	mu    sync.Mutex
	made  atomic.Bool
	value T
}

// Get returns the value, and calls load if there is none yet. Other callers wait for it.
func (v *Value[T]) Get(ctx context.Context, load func(context.Context) (T, error)) (T, error) {
	if v.made.Load() {
		return v.value, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.made.Load() {
		value, err := load(ctx)
		if err != nil {
			return value, err
		}
		v.value = value
		v.made.Store(true)
	}
	return v.value, nil
}
