package testenv

import (
	"runtime/metrics"
	"testing"
)

// allocationLimit is far above what an input of some kilobytes can need.
const allocationLimit = 512 << 20

// LimitAllocation fails the test if work, which reads a small input, needs as
// much memory as only a false size explains. No other test may run meanwhile.
func LimitAllocation(t testing.TB, what string, work func()) {
	t.Helper()
	allocated := []metrics.Sample{{Name: "/memory/classes/total:bytes"}} // a high-water mark, so garbage does not add up
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	work()
	metrics.Read(allocated)
	if grown := int64(allocated[0].Value.Uint64() - before); grown > allocationLimit {
		t.Errorf("%s allocates %d MiB", what, grown>>20)
	}
}
