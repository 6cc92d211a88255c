package wav

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzWAV(f *testing.F) { formattest.Fuzz(f, Format, "media/*.wav") }
