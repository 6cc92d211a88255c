package png

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzPNG(f *testing.F) { formattest.Fuzz(f, Format, "media/*.png", "pictures/*.png") }
