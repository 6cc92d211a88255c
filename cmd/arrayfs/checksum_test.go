package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// A coveredRange is bytes of a file that a checksum covers.
type coveredRange struct {
	Name, Source, File string
	From, To           int
}

// flipsPerRange are spread evenly over each range.
const flipsPerRange = 24

// TestDamageUnderChecksums flips bytes under each kind of checksum. Unlike TestDamage it
// knows where those lie, so no flip may pass in silence.
func TestDamageUnderChecksums(t *testing.T) {
	scratch := t.TempDir()
	for _, group := range []string{"checksums", "records"} {
		if err := os.CopyFS(scratch+"/"+group, os.DirFS(testenv.Testdata()+"/"+group)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(scratch)
	var ranges []coveredRange
	if err := json.Unmarshal(readFile(t, "checksums/covered.json"), &ranges); err != nil {
		t.Fatal(err)
	}
	const records = "records/plain.tfrecord" // all of it is covered
	ranges = append(ranges, coveredRange{"tfrecord", records, records, 0, len(readFile(t, records))})
	for _, r := range ranges {
		t.Run(r.Name, r.flip)
	}
}

func (r coveredRange) flip(t *testing.T) {
	if filepath.Ext(r.Source) == ".opus" {
		testenv.Program(t, "ffmpeg")
	}
	args, sound := []string{r.Source}, readFile(t, r.File)
	defer replaceFile(t, r.File, sound)
	want := takeSnapshot(args)
	if want.complained || len(want.files) == 0 {
		t.Fatalf("the sound file gives %d files and %v", len(want.files), want.errs)
	}
	for i := range flipsPerRange {
		at, damaged := r.From+i*(r.To-r.From)/flipsPerRange, slices.Clone(sound)
		damaged[at] ^= 1 << (i % 8)
		replaceFile(t, r.File, damaged)
		got := takeSnapshot(args)
		switch err := got.differsWhenFlipped(want); {
		case err != nil:
			t.Fatalf("with byte %d flipped, %v", at, err)
		case !got.complained:
			t.Fatalf("with byte %d flipped there is no error or warning", at)
		case errors.Is(errors.Join(got.errs...), fault.ErrPanic):
			t.Fatalf("with byte %d flipped: %v", at, got.errs)
		}
	}
}
