package all

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// FuzzRecognise goes through every format's Sniff, which the formats' own targets pass by.
func FuzzRecognise(f *testing.F) {
	fixtures, _ := filepath.Glob(testenv.Testdata("*/*"))
	nested, _ := filepath.Glob(testenv.Testdata("detectors/*/*"))
	seeded := map[string]bool{}
	for _, name := range append(fixtures, nested...) {
		if data, err := os.ReadFile(name); err == nil && len(data) < 8<<10 && !seeded[filepath.Ext(name)] {
			seeded[filepath.Ext(name)] = true
			f.Add(filepath.Base(name), data)
		}
	}
	f.Setenv("PATH", "") // ffmpeg is not ours to fuzz
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		formattest.Try(t, formattest.Env(Formats...), formattest.Input(name, data), "")
	})
}
