package fs

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// prefetchedFor returns the names prefetched in each directory, for a reader of files of a size that is heard of only where nothing was.
func prefetchedFor(t *testing.T, order []int, size, budget int64, names func(dir int) []string) map[int][]string {
	t.Helper()
	var rs runs
	prefetched := map[int][]string{}
	for _, dir := range order {
		for _, name := range names(dir) {
			if slices.Contains(prefetched[dir], name) {
				continue
			}
			r := rs.observe(1, field{name, size, int64(dir)}, budget)
			if r == nil {
				continue
			}
			rs.work(t.Context(), r, func(_ context.Context, job dirJob) {
				if ahead := job.to - int64(dir); ahead > windowDirs || ahead*size > budget {
					t.Fatalf("at %d it works %d directories ahead", dir, ahead)
				}
				for i := job.from; i < job.to; i++ {
					prefetched[int(i)] = job.names
				}
			})
		}
	}
	return prefetched
}

func TestRunsFollowAReaderInOrderAndNoOther(t *testing.T) {
	const count, stopsAt = 5000, 2000
	shuffled := rand.New(rand.NewPCG(1, 1)).Perm(count)
	names := func(dir int) []string {
		if dir < stopsAt {
			return []string{"a", "b"}
		}
		return []string{"a"}
	}
	if got := prefetchedFor(t, shuffled, 1000, 1<<30, names); len(got) > 0 {
		t.Errorf("%d directories were prefetched for a shuffled reader", len(got))
	}
	for _, size := range []int64{1, 30_000, 500_000} {
		got := prefetchedFor(t, slices.Sorted(slices.Values(shuffled)), size, windowBytes, names)
		if len(got) < count*7/10 {
			t.Errorf("files of %d bytes: only %d directories were prefetched", size, len(got))
		}
		for dir, fields := range got {
			if hasB := slices.Contains(fields, "b"); dir > stopsAt+2*windowDirs && hasB || dir > windowDirs && dir < stopsAt && !hasB {
				t.Fatalf("files of %d bytes: directory %d got %q", size, dir, fields)
			}
		}
	}
}

func TestWorkAheadEndsSoonAfterItsReaderHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rs runs
		var r *run
		for dir := int64(0); r == nil; dir++ {
			r = rs.observe(1, field{"a", 1, dir}, windowBytes)
		}
		left := time.Now()
		rs.work(t.Context(), r, func(ctx context.Context, _ dirJob) {
			select {
			case <-ctx.Done():
			case <-time.After(time.Hour):
			}
		})
		if took := time.Since(left); took > time.Second {
			t.Errorf("it went on for %v", took)
		}
	})
}
