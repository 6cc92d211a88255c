package lazy

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFailureIsNotKeptAndASuccessIs(t *testing.T) {
	var v Value[int]
	if _, err := v.Get(t.Context(), func(context.Context) (int, error) { return 0, io.ErrUnexpectedEOF }); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("got %v", err)
	}
	loads := 0
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if got, err := v.Get(t.Context(), func(context.Context) (int, error) { loads++; return 7, nil }); got != 7 || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	callers.Wait()
	if loads != 1 {
		t.Errorf("it was loaded %d times", loads)
	}
}

func TestTheWorkEndsWhenTheLastCallerHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var v Value[int]
		start, ended := time.Now(), time.Duration(0)
		var callers sync.WaitGroup
		for _, patience := range []time.Duration{time.Second, 3 * time.Second} {
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				_, err := v.Get(ctx, func(ctx context.Context) (int, error) {
					<-ctx.Done()
					ended = time.Since(start)
					return 0, ctx.Err()
				})
				if err == nil || time.Since(start) != patience {
					t.Errorf("a caller who left after %v got %v after %v", patience, err, time.Since(start))
				}
			})
			synctest.Wait()
		}
		if callers.Wait(); ended != 3*time.Second {
			t.Errorf("the work ended after %v", ended)
		}
	})
}
