package seq

import (
	"cmp"
	"os"
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "detectors/seq/*") }

func FuzzExcludedPixels(f *testing.F) {
	config, errConfig := os.ReadFile(testenv.Testdata("corrections/seq/x.seq.Config.Metadata.xml"))
	metadata, errMetadata := os.ReadFile(testenv.Testdata("corrections/seq/x.seq.metadata"))
	if err := cmp.Or(errConfig, errMetadata); err != nil {
		f.Fatal(err)
	}
	f.Add(config, metadata)
	f.Fuzz(func(t *testing.T, config, metadata []byte) {
		_, _ = excludedPixels(t.Context(), source.Bytes("config", config), source.Bytes("metadata", metadata), []int64{6, 8})
	})
}
