package empad

import (
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
)

func FuzzOpen(f *testing.F) {
	formattest.FuzzDir(f, Format, "detectors/empad/acquire.xml", "detectors/empad/*.raw")
}
