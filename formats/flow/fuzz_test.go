package flow

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzFlo(f *testing.F) { formattest.Fuzz(f, Flo, "media/*.flo") }

func FuzzFloat3(f *testing.F) { formattest.Fuzz(f, Float3, "media/*.float3") }
