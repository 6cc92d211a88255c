package main

import (
	"errors"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/testenv/generate"
)

func TestAnOverlayLiesInNoSourceHoweverThatIsNamed(t *testing.T) {
	t.Chdir(generate.Folder(t, generate.Files{"data/a.tar": nil}))
	// In this order, since an overlay that is allowed is made.
	for _, c := range []struct {
		source  string
		refused bool
	}{
		{"dat*", true}, {"data/*", true}, {"data.d", true}, {"val=data.d/samples", true},
		{"data/*.tar", false}, {"data/a.tar.d/files", false},
	} {
		overlay, err := openOverlay("data/changes", "mnt", []string{c.source})
		if err == nil {
			overlay.Close()
		}
		if errors.Is(err, fault.ErrUsage) != c.refused {
			t.Errorf("%s: %v, want refused to be %v", c.source, err, c.refused)
		}
	}
}
