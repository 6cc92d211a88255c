package source_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// folder makes "store" in a new working directory, with the files "0" and "c/0", and opens it.
func folder(t *testing.T, options source.LocalOptions, prepare func()) (*source.Local, source.Dir) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("store/c", 0o755), os.WriteFile("store/0", content, 0o644), os.WriteFile("store/c/0", content, 0o644))
	for path, mode := range map[string]fs.FileMode{"store": 0o755, "store/c": 0o755, "store/0": 0o644, "store/c/0": 0o644} {
		must(t, os.Chmod(path, mode))
	}
	prepare()
	local := source.NewLocal(options)
	t.Cleanup(local.Close)
	place, err := local.Locate(t.Context(), "store")
	must(t, err)
	return local, place.Dir
}

// awaitTick returns once the file system's coarse clock has passed the present.
func awaitTick(t *testing.T) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "clock")
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		must(t, os.WriteFile(path, []byte("tick"), 0o644))
		if info, err := os.Stat(path); err == nil && info.ModTime().After(start) {
			return
		}
	}
}

func TestASnapshotProvesAbsenceAndShowsOneVersion(t *testing.T) {
	const present, absent, failing = "present", "absent", "failing"
	replace := func(path string) error {
		return errors.Join(os.WriteFile("new", nil, 0o644), os.Chtimes("new", time.Unix(1, 0), time.Unix(1, 0)), os.Rename("new", path))
	}
	for name, c := range map[string]struct {
		change func() error
		want   map[string]string
	}{
		"untouched":         {func() error { return nil }, map[string]string{"0": present, "c/0": present, "1": absent, "c/1": absent, "d/0": absent, "0/0": absent}},
		"renamed":           {func() error { return os.Rename("store", "moved") }, map[string]string{"0": failing, "1": failing}},
		"deleted":           {func() error { return os.RemoveAll("store") }, map[string]string{"0": failing, "c/0": failing}},
		"swapped":           {func() error { return errors.Join(os.Rename("store", "moved"), os.Rename("moved/c", "store")) }, map[string]string{"0": failing}},
		"a chunk deleted":   {func() error { return os.Remove("store/c/0") }, map[string]string{"0": present, "1": absent, "c/0": failing}},
		"a folder deleted":  {func() error { return os.RemoveAll("store/c") }, map[string]string{"0": present, "c/0": failing}},
		"a chunk added":     {func() error { return replace("store/1") }, map[string]string{"0": present, "1": failing}},
		"a chunk replaced":  {func() error { return replace("store/0") }, map[string]string{"0": failing, "c/0": present}},
		"a chunk rewritten": {func() error { return os.WriteFile("store/c/0", nil, 0o644) }, map[string]string{"c/0": failing, "c/1": absent}},
	} {
		t.Run(name, func(t *testing.T) {
			_, dir := folder(t, source.LocalOptions{}, func() {})
			dir = source.Snapshot(dir)
			awaitTick(t)
			must(t, c.change())
			for path, want := range c.want {
				_, err := dir.Open(t.Context(), path)
				got := present
				if errors.Is(err, fs.ErrNotExist) {
					got = absent
				} else if err != nil {
					got = failing
				}
				if got != want {
					t.Errorf("%s is %s (%v), want %s", path, got, err, want)
				}
			}
		})
	}
}

func TestALinkToNothingIsNotAnAbsence(t *testing.T) {
	for _, follow := range []bool{false, true} {
		_, dir := folder(t, source.LocalOptions{FollowLinks: follow}, func() {
			must(t, os.Symlink("gone", "store/1"), os.Symlink("gone", "store/d"))
		})
		for _, path := range []string{"1", "d/0"} {
			if _, err := dir.Open(t.Context(), path); err == nil || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("with FollowLinks %v, %s gives %v", follow, path, err)
			}
		}
	}
}

func TestAFileDeniesWhatAnyDirectoryOnItsWayDenies(t *testing.T) {
	_, dir := folder(t, source.LocalOptions{}, func() {
		must(t, os.Chmod("store/c", 0o750), os.Symlink("c/0", "store/link"), os.WriteFile("store/shut", nil, 0o600))
	})
	for path, want := range map[string]fs.FileMode{"0": 0, "c/0": 0o007, "link": 0o007, "shut": 0o077} {
		file, err := dir.Open(t.Context(), path)
		must(t, err)
		if got := source.TraitsOf(file).Denied; got != want {
			t.Errorf("%s denies %o, want %o", path, got, want)
		}
	}
}

func TestASurveyFindsTheNewestAndTheMostClosedFile(t *testing.T) {
	earlier, later := time.Unix(1e9, 0), time.Unix(15e8, 0)
	_, dir := folder(t, source.LocalOptions{}, func() {
		must(t, os.Symlink("..", "store/c/cycle"), os.Symlink("gone", "store/dead"), os.Chmod("store/c/0", 0o640))
		for path, when := range map[string]time.Time{"store": earlier, "store/c": earlier, "store/0": earlier, "store/c/0": later} {
			must(t, os.Chtimes(path, when, when))
		}
	})
	got, err := source.OriginBelow(dir).Resolve(t.Context())
	if err != nil || !got.ModTime.Equal(later) || got.Denied != 0o007 {
		t.Errorf("the origin is %v, %o, %v", got.ModTime, got.Denied, err)
	}
}

func TestUsesKnowsFilesByIdentity(t *testing.T) {
	local, dir := folder(t, source.LocalOptions{TrackFiles: true}, func() {
		must(t, os.WriteFile("read", nil, 0o644), os.WriteFile("unread", nil, 0o644))
		must(t, os.Link("read", "hard"), os.Symlink("read", "soft"), os.Symlink("store/c", "folder"), os.Symlink("store/0", "chunk"))
	})
	source.Snapshot(dir)
	_, err := local.Locate(t.Context(), "read")
	must(t, err)
	for path, want := range map[string]bool{
		"read": true, "hard": true, "soft": true, "chunk": true, "store/c/0": true, "store/d/new": true, "folder/new": true,
		"unread": false, "new": false,
	} {
		if got := local.Uses(path); got != want {
			t.Errorf("Uses(%q) is %v", path, got)
		}
	}
}
