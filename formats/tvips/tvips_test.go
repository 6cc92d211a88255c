package tvips

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzOpen(f *testing.F) { formattest.FuzzDir(f, Format, "detectors/tvips/*_000.tvips") }
