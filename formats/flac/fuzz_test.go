package flac

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzFLAC(f *testing.F) { formattest.Fuzz(f, Format, "media/*.flac") }
