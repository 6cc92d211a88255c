package sevenzip

import (
	"errors"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// 7-Zip picks a filter by itself for programs, so its default method alone is no remedy.
func TestAnUnknownFilterSaysHowToTurnFiltersOff(t *testing.T) {
	const riscV = 0x0b // DOC/Methods.txt
	f := &folder{layout: []byte{1, 1, riscV}, coders: []coder{{size: 1}}, packed: []int64{1}}
	if _, err := blockOf(source.Zeros(1), f.describe()); !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "-mf=off") {
		t.Errorf("got %v", err)
	}
}
