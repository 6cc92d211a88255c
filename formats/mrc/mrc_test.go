package mrc

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "series/mrc/*", "detectors/mrc/*") }
