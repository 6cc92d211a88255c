package workers

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// Each calls work, under fault.Guard, for every number below n, as many at once
// as keep r busy. It returns each call's error, or ctx's for a call never made.
func Each(ctx context.Context, n int, r Resource, work func(i int) error) []error {
	return each(ctx, n, r, false, work)
}

// UntilError is Each, but starts no more calls after one has failed. It returns
// the error of the lowest number, which does not depend on timing.
func UntilError(ctx context.Context, n int, r Resource, work func(i int) error) error {
	return cmp.Or(each(ctx, n, r, true, work)...)
}

func each(ctx context.Context, n int, r Resource, stopEarly bool, work func(i int) error) []error {
	errs := make([]error, n)
	var next atomic.Int64
	var stop atomic.Bool
	loop := func() {
		for !stop.Load() {
			i := int(next.Add(1)) - 1
			if i >= n {
				return
			}
			if errs[i] = ctx.Err(); errs[i] == nil {
				errs[i] = fault.Guard(func() error { return work(i) })
			}
			if errs[i] != nil && stopEarly {
				stop.Store(true)
			}
		}
	}
	var others sync.WaitGroup
	for range min(n, r.Limit()) - 1 {
		others.Go(loop)
	}
	loop()
	others.Wait()
	return errs
}
