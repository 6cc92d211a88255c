package pnm

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzPNM(f *testing.F) { formattest.Fuzz(f, Format, "media/*.p[bgpa]m", "pictures/*.p[gpan]m") }

func FuzzPFM(f *testing.F) { formattest.Fuzz(f, PFM, "media/*.pfm", "pictures/*.pfm") }
