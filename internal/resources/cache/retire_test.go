package cache

import (
	"context"
	"testing"
)

func TestRetiredEntriesGoUnlessTheyAreUsedAgain(t *testing.T) {
	const size, kept = 1 << 20, retiredBytes >> 20
	c, owner := New(1<<30), NewOwner()
	for i := range int64(3 * kept) {
		key := Key{Owner: owner, Index: i}
		e, err := c.Bytes(t.Context(), key, size, func(context.Context, []byte) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		e.Release()
		if i != 1 {
			c.Retire(key)
		}
		if i == 2 {
			c.Peek(key).Release()
		}
	}
	for i := range int64(3 * kept) {
		if got, want := c.Has(Key{Owner: owner, Index: i}), i == 1 || i == 2 || i >= 2*kept; got != want {
			t.Errorf("entry %d is held: %v, want %v", i, got, want)
		}
	}
}
