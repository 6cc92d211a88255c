package remote

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// These tests run on synctest's clock, and send no request.
var nowhere = address{store: noStore{}}

type noStore struct{ backend.Store }

func (noStore) Traits() backend.Traits { return backend.Traits{Root: "http://stalled.invalid"} }

func stall(a *attempt) error {
	<-a.Done()
	return a.Err()
}

func TestAStalledServerCostsOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewClient(Options{}, nil).(*client)
		expect := func(want time.Duration) {
			t.Helper()
			start := time.Now()
			if err := s.retry(t.Context(), nowhere, stall); err == nil || (time.Since(start)-want).Abs() > DefaultTimeout/pausesPerTimeout {
				t.Errorf("got %v after %s, want an error after %s", err, time.Since(start), want)
			}
		}
		expect(DefaultTimeout)
		expect(DefaultTimeout / graceDivisor)
		if err := s.retry(t.Context(), nowhere, func(*attempt) error { return nil }); err != nil {
			t.Error(err)
		}
		expect(DefaultTimeout)
	})
}

func TestASuspensionIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		err := NewClient(Options{}, nil).(*client).retry(t.Context(), nowhere, func(a *attempt) error {
			// To a process that was stopped for an hour, its last reading is an hour old.
			a.clock.mu.Lock()
			a.clock.last = a.clock.last.Add(-time.Hour)
			a.clock.mu.Unlock()
			if attempts++; attempts == 1 {
				return errStalled
			}
			time.Sleep(DefaultTimeout / 10)
			return a.Err()
		})
		if err != nil || attempts != 2 {
			t.Errorf("got %v after %d attempts", err, attempts)
		}
	})
}
