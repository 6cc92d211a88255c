package index

import (
	"context"
	"os"
	"strings"
	"testing"
)

func TestCloseUnmapsSavedAndUnsavedIndexes(t *testing.T) {
	dir := t.TempDir()
	mapped := func() int { return strings.Count(string(must(os.ReadFile("/proc/self/maps"))), dir) }
	s := NewStore(Options{Dir: dir})
	load(t, s, newKeyed("a", "key", ""), "saved")
	must(s.OpenLarge(t.Context(), newKeyed("b", "", ""), testKind, func(_ context.Context, scratch *Scratch) ([][]byte, error) {
		return [][]byte{nil, Make[byte](scratch, 2*maxOnHeap)}, nil
	}))
	before := mapped()
	if s.Close(); before != 2 || mapped() != 0 {
		t.Errorf("%d mappings, and %d after Close", before, mapped())
	}
}
