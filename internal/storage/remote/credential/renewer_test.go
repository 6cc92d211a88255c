package credential

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loads, down := 0, false
		r := NewRenewer(func(context.Context) (int, time.Time, error) {
			if loads++; down {
				return 0, time.Time{}, backend.Permanent(errors.New("the token service is down"))
			}
			return loads, time.Now().Add(time.Hour), nil
		})
		for _, step := range []struct {
			after       time.Duration
			down, fails bool
			loads       int
		}{
			{0, false, false, 1}, {54 * time.Minute, false, false, 1}, {2 * time.Minute, false, false, 2},
			{56 * time.Minute, true, false, 3}, {time.Second, true, false, 3}, {5 * time.Minute, true, true, 4}, {0, false, false, 5},
		} {
			time.Sleep(step.after)
			down = step.down
			if _, err := r.Get(t.Context()); (err != nil) != step.fails || loads != step.loads || backend.IsPermanent(err) {
				t.Fatalf("%+v: got %v after %d loads", step, err, loads)
			}
		}
	})
}

func TestManyRefusalsOfOneTokenCostOneRenewal(t *testing.T) {
	loads := 0
	r := NewRenewer(func(context.Context) (int, time.Time, error) {
		loads++
		return loads, time.Time{}, nil
	})
	for _, want := range []int{1, 2, 2} {
		if got, err := r.Get(t.Context()); got != want || err != nil {
			t.Errorf("got token %d, %v, want %d", got, err, want)
		}
		r.Expire(t.Context(), 1)
	}
}
