package sevenzip

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "packs/b*.7z", "packs/s*.7z", "packs/odd.7z") }
