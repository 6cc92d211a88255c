// Package parallel runs numbered pieces of work at once, each under fault.Guard.
// Errors come in the order of the numbers, which does not depend on timing.
package parallel

import (
	"cmp"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// Each calls work for every number below n, at most limit at once, and returns each call's error.
func Each(n, limit int, work func(i int) error) []error { return run(n, limit, false, work) }

// UntilError is Each, but starts no more calls after one has failed, and returns the first error.
func UntilError(n, limit int, work func(i int) error) error {
	return cmp.Or(run(n, limit, true, work)...)
}

func run(n, limit int, stopEarly bool, work func(i int) error) []error {
	errs := make([]error, n)
	var stop atomic.Bool
	var group errgroup.Group
	group.SetLimit(limit)
	for i := 0; i < n && !stop.Load(); i++ {
		group.Go(func() error {
			if errs[i] = fault.Guard(func() error { return work(i) }); errs[i] != nil {
				stop.Store(stopEarly)
			}
			return nil
		})
	}
	_ = group.Wait() // errs has the errors
	return errs
}
