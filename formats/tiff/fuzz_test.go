package tiff

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzTIFF(f *testing.F) {
	formattest.Fuzz(f, Format, "series/tiff/*", "media/*.tif", "pictures/*.tif", "pictures/*.stk")
}
