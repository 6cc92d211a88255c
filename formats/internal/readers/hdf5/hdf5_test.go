package hdf5

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// readAt opens the dataset at a path in a file that has no companions, and reads it if it is an array.
func readAt(data []byte, path string) ([]byte, error) {
	ds, err := open(formattest.Env(Format), formattest.Input("a.h5", data))
	for name := range strings.SplitSeq(path, "/") {
		if err == nil {
			ds, err = ds.(*formats.Group).Child(name)
		}
	}
	if a, ok := ds.(*formats.Array); ok && err == nil {
		return source.ReadAll(a.Data.Bytes(), 1<<20)
	}
	return nil, err
}

func TestSniff(t *testing.T) {
	file := testenv.ReadTestdata(t, "hdf5", "superblock-1.h5")
	for _, c := range []struct {
		name   string
		before int
		want   formats.Match
	}{
		{"at the start", 0, formats.Sure},
		{"after a user block", 512, formats.Likely},
		{"after a user block longer than the head", 1 << 16, formats.Likely},
		{"where no superblock may lie", 1536, formats.No},
	} {
		data := slices.Concat(make([]byte, c.before), file)
		if got := sniff(formattest.Input("a", data), data[:formats.HeadSize]); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestUserBlockAddedLaterMovesAllAddresses(t *testing.T) {
	file := testenv.ReadTestdata(t, "hdf5", "superblock-1.h5")
	want, _ := readAt(file, "g/1")
	got, err := readAt(slices.Concat(make([]byte, 1024), file), "g/1")
	if err != nil || len(got) == 0 || !bytes.Equal(got, want) {
		t.Errorf("got %x, %v; want %x", got, err, want)
	}
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		file, path string
		kind       error
		message    string
	}{
		{"links.h5", "nothing", fs.ErrNotExist, `has no "nothing"`},
		{"links.h5", "dangling", fault.ErrUnsupported, "leads nowhere"},
		{"links.h5", "gone", fault.ErrUnsupported, "gone.h5"},
		{"links.h5", "loop", fault.ErrUnsupported, "loop"},
		{"links.h5", "above", fault.ErrUnsupported, "--follow-links"},
		{"links.h5", "moved", fault.ErrUnsupported, "--follow-links"},
		{"layouts-new.h5", "outside", fault.ErrUnsupported, "outside.raw"},
		{"virtual-new.h5", "missing", fault.ErrUnsupported, "part0.h5"},
		{"virtual-new.h5", "loop", fault.ErrUnsupported, "form a loop"},
		{"damaged.h5", "header", fault.ErrDamaged, "object header fails its checksum"},
		{"damaged.h5", "chunk", fault.ErrDamaged, "chunk [1 0 0] at offset"},
		{"damaged.h5", "unknown", fault.ErrUnsupported, "filter 40000"},
		{"damaged.h5", "last", fault.ErrDamaged, "cut short"},
	} {
		_, err := readAt(testenv.ReadTestdata(t, "hdf5", c.file), c.path)
		absent := errors.Is(err, fs.ErrNotExist)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.message) || absent != errors.Is(c.kind, fs.ErrNotExist) {
			t.Errorf("%s in %s: got %v, want %q (%v)", c.path, c.file, err, c.message, c.kind)
		}
	}
}

// In the new format everything that leads to a gzip chunk has a checksum.
func TestFlippedByteNeverChangesCheckedData(t *testing.T) {
	file := testenv.ReadTestdata(t, "hdf5", "indexes.h5")
	for _, path := range []string{"single_gzip", "fixed_gzip", "extensible_gzip", "tree_gzip"} {
		want, err := readAt(file, path)
		if err != nil {
			t.Fatal(err)
		}
		for at := 0; at < len(file); at += 37 {
			file[at] ^= 4
			if got, err := readAt(file, path); errors.Is(err, fault.ErrPanic) || err == nil && !bytes.Equal(got, want) {
				t.Errorf("%s with byte %d flipped: wrong bytes, or %v", path, at, err)
			}
			file[at] ^= 4
		}
	}
}

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "hdf5/*.h5") }

func FuzzVirtual(f *testing.F) { formattest.FuzzDir(f, Format, "hdf5/virtual-old.h5") }
