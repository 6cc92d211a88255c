package remote

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// dataset stores a Zarr array with the chunks c/0 and c/1, and opens its metadata.
func dataset(ctx context.Context, s *site) source.Dir {
	for _, name := range []string{"zarr.json", "c/0", "c/1"} {
		s.Put("a/"+name, []byte(name))
	}
	dir := source.Snapshot(must(s.client().Locate(ctx, s.Root+"a/")).Dir)
	must(dir.Open(ctx, "zarr.json"))
	return dir
}

func expectDoubt(t *testing.T, what string, err error) {
	t.Helper()
	if !fault.IsTransient(err) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s gave %v", what, err)
	}
}

func TestAbsenceNeedsTheDatasetAsItWasOpened(t *testing.T) {
	whereFilesChange(t, func(t *testing.T, s *site) {
		for name, metadata := range map[string][]byte{"deleted": nil, "replaced": []byte("another")} {
			dir := dataset(t.Context(), s)
			s.Traffic()
			for range 2 {
				if _, err := dir.Open(t.Context(), "c/2"); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("a chunk that was never written gave %v", err)
				}
			}
			if requests, _ := s.Traffic(); requests != 2 {
				t.Errorf("an absence took %d requests", requests)
			}
			s.Put("a/zarr.json", metadata)
			s.Put("a/c/0", nil)
			_, err := dir.Open(t.Context(), "c/0")
			expectDoubt(t, name+": a chunk", err)
			_, err = dir.List(t.Context())
			expectDoubt(t, name+": a listing", err)
		}
	})
}

func TestAPassing404IsNotRemembered(t *testing.T) {
	whereFilesChange(t, func(t *testing.T, s *site) {
		dir := dataset(t.Context(), s)
		s.Inject(remotetest.Always, remotetest.Status(http.StatusNotFound))
		_, err := dir.Open(t.Context(), "c/0")
		expectDoubt(t, "a chunk", err)
		s.Inject(0, nil)
		must(dir.Open(t.Context(), "c/0"))
	})
}

func TestAnArrayThatLeavesItsGroupIsNotEmpty(t *testing.T) {
	whereFilesChange(t, func(t *testing.T, s *site) {
		dir := dataset(t.Context(), s)
		must(dir.Open(t.Context(), "c/0"))
		s.Put("a/c/0", nil)
		s.Put("a/c/1", nil)
		_, err := dir.Open(t.Context(), "c/1")
		expectDoubt(t, "a chunk", err)
	})
}

func TestAPlainDirectoryMayChangeButNotVanish(t *testing.T) {
	whereFilesChange(t, func(t *testing.T, s *site) {
		s.Put("a/one", content[:1])
		s.Put("a/two", content[:1])
		first, second := must(s.client().Locate(t.Context(), s.Root+"a/one")).Dir, must(s.client().Locate(t.Context(), s.Root+"a/one")).Dir
		s.Put("a/one", nil)
		if _, err := first.Open(t.Context(), "absent"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("an absent file gave %v", err)
		}
		s.Put("a/two", nil)
		_, err := second.Open(t.Context(), "two")
		expectDoubt(t, "a companion", err)
	})
}

func TestAListedFileIsNeverAbsent(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content[:1])
	dir := must(s.client().Locate(t.Context(), s.Root)).Dir
	must(dir.List(t.Context()))
	s.Put("file", nil)
	_, err := dir.Open(t.Context(), "file")
	expectDoubt(t, "it", err)
}

func TestWhatIsWrittenAfterOpeningIsRefused(t *testing.T) {
	// The server's clock is far from this machine's.
	opened := time.Unix(1e9, 0)
	later := opened.Add(time.Hour)
	for name, c := range map[string]struct {
		metadata, chunk time.Time // as they are reported an hour after opening
		refused         bool
	}{
		"written before":          {opened, opened, false},
		"written after":           {opened, opened.Add(time.Minute), true},
		"dated in the future":     {opened, later.Add(time.Hour), false},
		"dated when it is served": {later, later, false},
	} {
		s := newWebSite(t)
		dated := func(now time.Time, modified map[string]time.Time) {
			s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				rewrite(w, r, server, func(h http.Header) {
					h.Set("Date", now.UTC().Format(http.TimeFormat))
					h.Set("Last-Modified", modified[path.Base(r.URL.Path)].UTC().Format(http.TimeFormat))
				})
			})
		}
		dated(opened, map[string]time.Time{"zarr.json": opened})
		dir := dataset(t.Context(), s)
		dated(later, map[string]time.Time{"zarr.json": c.metadata, "0": c.chunk})
		if _, err := dir.Open(t.Context(), "c/0"); (err != nil) != c.refused || fault.IsTransient(err) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
