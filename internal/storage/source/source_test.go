package source_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

var content = sourcetest.Content(200_000)

// stored writes content to a new file, and opens it.
func stored(t *testing.T, options source.LocalOptions) (string, source.Place) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	past := time.Now().Add(-time.Hour)
	if err := errors.Join(os.WriteFile(path, content, 0o644), os.Chtimes(path, past, past)); err != nil {
		t.Fatal(err)
	}
	local := source.NewLocal(options)
	t.Cleanup(local.Close)
	place, err := local.Locate(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return path, place
}

func TestLocalFiles(t *testing.T) {
	for _, way := range []source.IO{source.Auto, source.Mmap, source.Pread} {
		t.Run(string(way), func(t *testing.T) {
			sourcetest.Run(t, content, func(t *testing.T) source.Source {
				_, place := stored(t, source.LocalOptions{IO: way})
				return place.File
			})
		})
	}
}

func TestAChangedFileGivesItsOldBytesOrAnError(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(path string) error
		readable bool
	}{
		"cut":         {func(path string) error { return os.Truncate(path, 100) }, false},
		"overwritten": {func(path string) error { return os.WriteFile(path, make([]byte, len(content)), 0o644) }, false},
		"deleted":     {os.Remove, true},
		"chmod":       {func(path string) error { return os.Chmod(path, 0o400) }, true},
		"linked":      {func(path string) error { return os.Link(path, path+"2") }, true},
	} {
		for _, way := range []source.IO{source.Mmap, source.Pread} {
			t.Run(fmt.Sprint(name, " ", way), func(t *testing.T) {
				path, place := stored(t, source.LocalOptions{IO: way})
				sourcetest.Expect(t, place.File, content, 0, 10)
				if err := c.change(path); err != nil {
					t.Fatal(err)
				}
				if c.readable {
					sourcetest.Expect(t, place.File, content, 0, len(content))
				} else if _, err := source.Read(t.Context(), place.File, 0, place.File.Size()); !fault.IsTransient(err) {
					t.Errorf("the read ends with %v, want a failure that is not remembered", err)
				}
			})
		}
	}
}

func TestCompanionsLieInsideTheDirectory(t *testing.T) {
	outside, _ := stored(t, source.LocalOptions{})
	for _, follow := range []bool{false, true} {
		path, place := stored(t, source.LocalOptions{FollowLinks: follow})
		if err := os.Symlink(outside, path+".link"); err != nil {
			t.Fatal(err)
		}
		if _, err := place.Dir.Open(t.Context(), "file.link"); (err == nil) != follow {
			t.Errorf("with FollowLinks %v, a link to elsewhere gives %v", follow, err)
		}
		if _, err := place.Dir.Open(t.Context(), "absent"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("an absent file gives %v", err)
		}
	}
}

func TestExtentsReadAsTheirBytesJoined(t *testing.T) {
	whole := source.Bytes("whole", content)
	rapid.Check(t, func(t *rapid.T) {
		var parts []source.Source
		var want []byte
		for range rapid.SampledFrom([]int{1, 3, 2000}).Draw(t, "parts") {
			n := rapid.IntRange(0, 600).Draw(t, "length")
			if off := rapid.IntRange(-1000, 10_000).Draw(t, "offset"); off < 0 {
				parts, want = append(parts, source.Zeros(int64(n))), append(want, make([]byte, n)...)
			} else {
				parts, want = append(parts, source.Section(whole, int64(off), int64(n))), append(want, content[off:off+n]...)
			}
		}
		joined := source.Concat("joined", parts...)
		off := rapid.IntRange(0, len(want)).Draw(t, "from")
		want = want[off:]
		if got, err := source.Read(t.Context(), joined, int64(off), int64(len(want))); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("a read differs (%v)", err)
		}
		loan := source.NewLoan(len(want), nil)
		defer loan.Release()
		if err := loan.Borrow(t.Context(), joined, int64(off), int64(len(want))); err != nil || !bytes.Equal(bytes.Join(loan.Slices(), nil), want) {
			t.Fatalf("a loan differs (%v)", err)
		}
		if len(loan.Slices()) > 1000 {
			t.Fatalf("%d slices do not fit one reply", len(loan.Slices()))
		}
	})
}

func TestWholeNeedsEveryByteOfAFileThatCannotChange(t *testing.T) {
	_, writable := stored(t, source.LocalOptions{})
	local := source.NewLocal(source.LocalOptions{})
	defer local.Close()
	place, err := local.Locate(t.Context(), testenv.OnReadOnlyFileSystem(t, "file", content))
	if err != nil {
		t.Fatal(err)
	}
	rest := source.Section(place.File, 10, place.File.Size()-10)
	for name, c := range map[string]struct {
		src   source.Source
		whole bool
	}{
		"itself":          {place.File, true},
		"a writable file": {writable.File, false},
		"a part":          {rest, false},
		"its own header":  {source.Concat("", source.Bytes("", content[:10]), rest), true},
		"another header":  {source.Concat("", source.Bytes("", content[1:11]), rest), false},
	} {
		file, err := source.Whole(t.Context(), c.src)
		if err != nil || (file != nil) != c.whole {
			t.Errorf("%s: %v, %v", name, file, err)
		}
		file.Close()
	}
}

// A shuffled shard has a few bytes of each of very many files.
func TestOneReadOfManyFilesKeepsFewOpen(t *testing.T) {
	const files, piece = 200, 1000
	dir, local := t.TempDir(), source.NewLocal(source.LocalOptions{IO: source.Mmap})
	var parts []source.Source
	for i := range files {
		path := filepath.Join(dir, fmt.Sprint(i))
		written := os.WriteFile(path, content[i*piece:][:piece], 0o644)
		place, err := local.Locate(t.Context(), path)
		if err := errors.Join(written, err); err != nil {
			t.Fatal(err)
		}
		parts = append(parts, place.File)
	}
	local.Close() // From now on only a read keeps a file open.
	before, _ := os.ReadDir("/dev/fd")
	loan := source.NewLoan(files*piece, nil)
	defer loan.Release()
	if err := errors.Join(loan.Borrow(t.Context(), source.Concat("all", parts...), 0, files*piece), loan.Check()); err != nil {
		t.Fatal(err)
	}
	if during, _ := os.ReadDir("/dev/fd"); len(during)-len(before) > files/3 {
		t.Errorf("%d files are open", len(during)-len(before))
	}
	if !bytes.Equal(bytes.Join(loan.Slices(), nil), content) {
		t.Error("the bytes differ")
	}
}
