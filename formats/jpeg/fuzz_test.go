package jpeg

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzJPEG(f *testing.F) {
	formattest.Fuzz(f, Format, "media/*.jpg", "pictures/*.jpg", "pictures/*.m[jp]*")
}
