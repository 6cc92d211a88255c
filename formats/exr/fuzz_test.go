package exr

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzEXR(f *testing.F) { formattest.Fuzz(f, Format, "exr/*.exr") }
