package webp

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzWebP(f *testing.F) { formattest.Fuzz(f, Format, "media/*.webp") }
