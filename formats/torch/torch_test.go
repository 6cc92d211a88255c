package torch

import (
	"errors"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestADataPickleAloneMakesNoCheckpoint(t *testing.T) {
	dir := source.MapDir("run", map[string]source.Source{pickleName: source.Bytes(pickleName, []byte("N."))})
	_, err := formattest.Env(Format).Open(t.Context(), formats.Input{Place: source.Place{Dir: dir, Base: "run.zip"}, Zipped: true}, "")
	if !errors.Is(err, formats.ErrUnknown) {
		t.Errorf("got %v", err)
	}
}

// The zip format shares all but its storages' places with this one, where no
// checksum keeps the fuzzer out.
func FuzzLegacy(f *testing.F) { formattest.Fuzz(f, Format, "tensors/*legacy*") }

func FuzzZipped(f *testing.F) { formattest.FuzzZipped(f, Format, "tensors/*-zip.pt") }
