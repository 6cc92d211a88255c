package frms6

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzOpen(f *testing.F) { formattest.FuzzDir(f, Format, "detectors/frms6/*/x.hdr") }
