package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

// pageLimit finds the size of a page in each cloud's request for a listing.
var pageLimit = regexp.MustCompile(`(?i)(max-keys|maxresults)=\d+`)

func refuseListing(w http.ResponseWriter, r *http.Request, server http.Handler) {
	if pageLimit.MatchString(r.URL.RawQuery) {
		server = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	}
	server.ServeHTTP(w, r)
}

func TestGlob(t *testing.T) {
	inBuckets(t, "private", func(t *testing.T, s *site) {
		for _, name := range []string{"a/t-1.tar", "a/t-2.tar", "a/.t-3.tar", "a/v-1.tar", "b/t-10.tar", "b/z.zarr/zarr.json"} {
			s.Put(name, []byte(name))
		}
		for pattern, want := range map[string]string{
			"a/*.tar":      "a/t-1.tar a/t-2.tar a/v-1.tar",
			"*/t-?.tar":    "a/t-1.tar a/t-2.tar",
			"a/[!t]-*":     "a/v-1.tar",
			"?/t-10.tar":   "b/t-10.tar",
			"b/*":          "b/t-10.tar b/z.zarr",
			"c/*":          "",
			"**/t-1*":      "a/t-1.tar b/t-10.tar",
			"**/zarr.json": "b/z.zarr/zarr.json",
			"b/**":         "b/t-10.tar b/z.zarr/zarr.json",
			"c/**/*":       "",
			"a/t-1.tar/*":  "",
		} {
			var got []string
			for _, place := range must(s.client().Glob(t.Context(), s.Root+pattern)) {
				name := strings.TrimPrefix(place.Name(), s.Root)
				if got = append(got, name); place.File != nil {
					sourcetest.Expect(t, place.File, []byte(name), 0, len(name))
				}
			}
			if slices.Sort(got); strings.Join(got, " ") != want {
				t.Errorf("%s matches %q", pattern, got)
			}
		}
		s.Traffic()
		must(s.client().Glob(t.Context(), s.Root+"a/*.tar"))
		if requests, _ := s.Traffic(); requests != 1 {
			t.Errorf("a glob took %d requests", requests)
		}
		if _, err := s.client().Glob(t.Context(), s.Root+"a/["); !errors.Is(err, fault.ErrUsage) {
			t.Errorf("a bad pattern gave %v", err)
		}
	})
}

func TestListingIsPagedThrough(t *testing.T) {
	inBuckets(t, "public", func(t *testing.T, s *site) {
		s.options.NoSignRequest = true // so that the proxy may shorten the pages
		s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			r.URL.RawQuery = pageLimit.ReplaceAllString(r.URL.RawQuery, "$1=2")
			server.ServeHTTP(w, r)
		})
		const files = 7
		for i := range files {
			s.Put(fmt.Sprint(i, " +&=é"), []byte{1})
		}
		entries := must(must(s.client().Locate(t.Context(), s.Root)).Dir.List(t.Context()))
		if requests, _ := s.Traffic(); len(entries) != files || requests < files/2 {
			t.Errorf("%d entries in %d requests", len(entries), requests)
		}
	})
}

func TestARunOfNamesIsFoundByListing(t *testing.T) {
	inBuckets(t, "private", func(t *testing.T, s *site) {
		const files = 3 * askedPerPage
		name := func(i int) string { return fmt.Sprintf("%03d", i) }
		for i := range files {
			s.Put(name(i), content[:i+1])
		}
		wants := []int64{askedPerPage + 1, files + 1}
		if s.scheme() == "az" { // Its listings cannot begin at a name.
			wants = []int64{files}
		}
		for _, want := range wants {
			store := s.client()
			for i := range files {
				if size := must(store.Locate(t.Context(), s.Root+name(i))).File.Size(); size != int64(i+1) {
					t.Errorf("%s has %d bytes", name(i), size)
				}
			}
			if requests, _ := s.Traffic(); requests != want {
				t.Errorf("%d requests, want %d", requests, want)
			}
			s.Inject(remotetest.Always, refuseListing)
		}
	})
}

func TestEveryKeyHasAPath(t *testing.T) {
	inBuckets(t, "private", func(t *testing.T, s *site) {
		if s.scheme() == "s3" { // SeaweedFS keeps keys as paths.
			s = newFlatSite(t)
		}
		paths := map[string]string{
			"a b+c%41": "a b+c%41", "escape\x1b": "escape\x1b", "scans/plain": "scans/plain",
			"scans//under": "scans/~2F/under", "labels": "labels", "labels/below": "labels~2F/below",
			"./dot": "~2E/dot", "../dots": "~2E./dots", "scans/.": "scans/~2E", "real~2F/name": "real~2F/name",
			"marked/inside": "marked/inside", "?#&;=<é>": "?#&;=<é>",
		}
		if s.scheme() == "az" { // It has no such names.
			maps.DeleteFunc(paths, func(key, _ string) bool { return strings.ContainsAny(key, ".\x1b") })
		}
		s.Put("marked", []byte{})
		s.Put("scans/", []byte{})
		want := map[string]string{}
		for key, path := range paths {
			s.Put(key, []byte(key))
			want[path] = key
		}
		root := func() source.Dir {
			return must(s.client().Locate(t.Context(), s.Root)).Dir
		}
		unlisted, got := root(), map[string]string{}
		var walk func(dir source.Dir, at string)
		walk = func(dir source.Dir, at string) {
			for _, entry := range must(dir.List(t.Context())) {
				for _, place := range []source.Place{must(source.Find(t.Context(), dir, entry.Name)), must(source.Find(t.Context(), unlisted, at+entry.Name))} {
					if entry.IsDir != (place.File == nil) {
						t.Fatalf("the listing and a lookup differ on %s%s", at, entry.Name)
					} else if !entry.IsDir {
						got[at+entry.Name] = string(must(source.ReadAll(t.Context(), place.File, 100)))
					}
				}
				if entry.IsDir {
					walk(must(dir.Sub(t.Context(), entry.Name)), at+entry.Name+"/")
				}
			}
		}
		if walk(root(), ""); !maps.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		for pattern, want := range map[string]string{"scans//u*": "scans//under", "scans/*/under": "scans//under", "l?bels/*": "labels/below"} {
			if places := must(s.client().Glob(t.Context(), s.Root+pattern)); len(places) != 1 || places[0].Name() != s.Root+want {
				t.Errorf("%s matches %v", pattern, places)
			}
		}
	})
}

func TestAMissingBucketIsAbsentOnlyAsASource(t *testing.T) {
	inBuckets(t, "private", func(t *testing.T, s *site) {
		s.Put("a/0", content[:1])
		store := s.client()
		for _, location := range []string{"no-such-bucket/key", "no-such-bucket/"} {
			if _, err := store.Locate(t.Context(), s.scheme()+"://"+location); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s gave %v", location, err)
			}
		}
		dir := must(store.Locate(t.Context(), s.Root+"a/")).Dir
		s.Inject(remotetest.Always, s.NoBucket)
		_, err := dir.Open(t.Context(), "0")
		expectDoubt(t, "a chunk", err)
		_, err = dir.List(t.Context())
		expectDoubt(t, "a listing", err)
		if _, err := store.Locate(t.Context(), s.Root+"b"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a source gave %v", err)
		}
	})
}

func TestABucketThatMayNotBeListedIsStillRead(t *testing.T) {
	inBuckets(t, "private", func(t *testing.T, s *site) {
		s.Put("a.zarr/zarr.json", content[:10])
		s.Inject(remotetest.Always, refuseListing)
		dir := must(s.client().Locate(t.Context(), s.Root+"a.zarr")).Dir
		sourcetest.Expect(t, must(dir.Open(t.Context(), "zarr.json")), content, 0, 10)
		if _, err := dir.List(t.Context()); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("listing gave %v", err)
		}
	})
}

func TestACutListingIsAskedForAgain(t *testing.T) {
	inBuckets(t, "private", func(t *testing.T, s *site) {
		s.Put("a", content[:1])
		s.Put("b", content[:1])
		s.Inject(2, remotetest.BreakAfter(60, false))
		if places := must(s.client().Glob(t.Context(), s.Root+"*")); len(places) != 2 {
			t.Errorf("got %v", places)
		}
	})
}

func TestAListedVersionIsTheOneThatIsRead(t *testing.T) {
	inBuckets(t, "private", func(t *testing.T, s *site) {
		s.Put("file", content[:2*blockSize])
		listed := must(s.client().Glob(t.Context(), s.Root+"f*"))[0].File
		if key := source.KeyOf(s.file(t.Context())); key == "" || key != source.KeyOf(listed) {
			t.Errorf("the keys are %q and %q", key, source.KeyOf(listed))
		}
		s.Put("file", content[1:][:2*blockSize])
		_, err := listed.ReadAt(t.Context(), make([]byte, 1), 0)
		expectDoubt(t, "the replaced object", err)
	})
}
