package rar

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "packs/*[45].rar") }
