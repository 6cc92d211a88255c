package bmp

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzBMP(f *testing.F) { formattest.Fuzz(f, Format, "media/*.bmp") }
