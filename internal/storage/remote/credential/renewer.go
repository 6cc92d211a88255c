// Package credential keeps a cloud's credentials valid, and gives them only to that cloud's server.
package credential

import (
	"context"
	"errors"
	"time"
)

// margin is how long before they expire credentials are renewed. It covers a
// service whose clock is ahead, and a token service that is down.
const margin = 5 * time.Minute

// A Load gets credentials afresh, and so reads the user's files again. The time
// is when they expire, or zero. Its error says what to do, and holds no secret.
type Load[T comparable] func(context.Context) (T, time.Time, error)

// A Renewer keeps credentials valid, and is safe for concurrent use. The clouds' own
// caches fail while the old credentials would still work, or cannot be told of a refusal.
type Renewer[T comparable] struct {
	load Load[T]
	turn chan struct{} // held for the fields below, as a lock whose wait can be cancelled

	current      T
	expires, due time.Time // zero if current lasts
	loaded       bool
	refused      bool // the service has called current expired
}

// NewRenewer returns a Renewer that loads nothing until it is asked.
func NewRenewer[T comparable](load Load[T]) *Renewer[T] {
	return &Renewer[T]{load: load, turn: make(chan struct{}, 1)}
}

func (r *Renewer[T]) lock(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *Renewer[T]) unlock() { <-r.turn }

// Get returns credentials that have not expired. Once some have been loaded, no error is permanent.
func (r *Renewer[T]) Get(ctx context.Context) (none T, err error) {
	if err := r.lock(ctx); err != nil {
		return none, err
	}
	defer r.unlock()
	usable := r.loaded && !r.refused && ahead(r.expires)
	if usable && ahead(r.due) {
		return r.current, nil
	}
	switch renewed, expires, err := r.load(ctx); {
	case err == nil:
		r.current, r.expires, r.loaded, r.refused = renewed, expires, true, false
	case !r.loaded:
		return none, err
	case !usable:
		return none, errors.New("cannot renew the credentials: " + err.Error())
	}
	if r.due = r.expires; !r.due.IsZero() {
		r.due = r.due.Add(-min(margin, time.Until(r.expires)/2))
	}
	return r.current, nil
}

func ahead(t time.Time) bool { return t.IsZero() || time.Now().Before(t) }

// Expire notes that the service has refused credentials as too old.
func (r *Renewer[T]) Expire(ctx context.Context, used T) {
	if r.lock(ctx) == nil {
		defer r.unlock()
		r.refused = r.refused || r.current == used
	}
}
