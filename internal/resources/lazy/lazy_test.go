package lazy

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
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
