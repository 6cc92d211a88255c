package workers

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestAPoolBoundsItsJobsAndCloseSeesThemOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(t.Context())
		var begun, ended atomic.Int64
		job := func(ctx context.Context) {
			begun.Add(1)
			<-ctx.Done()
			ended.Add(1)
		}
		taken := 0
		for p.Offer(CPU, job) {
			taken++
		}
		if synctest.Wait(); int(begun.Load()) != Cores || taken != Cores+maxQueued || p.Try(CPU, job) {
			t.Errorf("it took %d jobs and began %d", taken, begun.Load())
		}
		if !p.Try(Network, job) || !p.Go(job) {
			t.Error("busy cores hold up other work")
		}
		if p.Close(); int(ended.Load()) != taken+2 || p.Offer(CPU, job) || p.Go(job) {
			t.Errorf("of %d jobs, %d had ended by Close, or it still takes more", taken+2, ended.Load())
		}
	})
}
