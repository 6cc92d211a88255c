package gif

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzGIF(f *testing.F) { formattest.Fuzz(f, Format, "media/*.gif") }
