package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func TestGlob(t *testing.T) {
	s := newS3Site(t, "private")
	for _, name := range []string{"a/t-1.tar", "a/t-2.tar", "a/.t-3.tar", "a/v-1.tar", "b/t-10.tar", "b/z.zarr/zarr.json"} {
		s.Put(name, []byte(name))
	}
	for pattern, want := range map[string]string{
		"a/*.tar":     "a/t-1.tar a/t-2.tar a/v-1.tar",
		"*/t-?.tar":   "a/t-1.tar a/t-2.tar",
		"a/[!t]-*":    "a/v-1.tar",
		"?/t-10.tar":  "b/t-10.tar",
		"b/*":         "b/t-10.tar b/z.zarr",
		"c/*":         "",
		"a/t-1.tar/*": "",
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
}

func TestListingIsPagedThrough(t *testing.T) {
	s := newS3Site(t, "public")
	s.options.NoSignRequest = true // so that the proxy may shorten the pages
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, fmt.Sprint("max-keys=", backend.PageSize), "max-keys=2", 1)
		server.ServeHTTP(w, r)
	})
	const files = 7
	for i := range files {
		s.Put(fmt.Sprint(i), []byte{1})
	}
	entries := must(must(s.client().Locate(t.Context(), s.Root)).Dir.List(t.Context()))
	if requests, _ := s.Traffic(); len(entries) != files || requests < files/2 {
		t.Errorf("%d entries in %d requests", len(entries), requests)
	}
}

func TestARunOfNamesIsFoundByListing(t *testing.T) {
	s := newS3Site(t, "private")
	const files = 3 * askedPerPage
	name := func(i int) string { return fmt.Sprintf("%03d", i) }
	for i := range files {
		s.Put(name(i), content[:i+1])
	}
	refuseListing := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Has("list-type") {
			server = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
		}
		server.ServeHTTP(w, r)
	}
	for _, want := range []int64{askedPerPage + 1, files + 1} {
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
}

func TestCredentials(t *testing.T) {
	public, private := newS3Site(t, "public"), newS3Site(t, "private")
	public.Put("file", content[:10])
	private.Put("file", content[:10])
	refused := func(want string) {
		t.Helper()
		_, err := private.client().Locate(t.Context(), private.Root+"file")
		if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	refused("403")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	refused("no AWS credentials")
	public.options.NoSignRequest, private.options.NoSignRequest = true, true
	refused("403")
	sourcetest.Expect(t, public.file(t.Context()), content, 0, 10)
}

// mockS3 returns a store whose S3 service is answer.
func mockS3(t *testing.T, answer http.HandlerFunc) *client {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	return NewClient(Options{EndpointURL: remotetest.NewProxy(t, answer).URL}, nil).(*client)
}

func TestBucketInAnotherRegion(t *testing.T) {
	for name, refuse := range map[string]http.HandlerFunc{
		"every answer names it": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "af-south-1")
			w.WriteHeader(http.StatusMovedPermanently)
		},
		"only the bucket names it": func(w http.ResponseWriter, r *http.Request) {
			if strings.Trim(r.URL.Path, "/") == "bucket" {
				w.Header().Set("X-Amz-Bucket-Region", "af-south-1")
			}
			s3Error(w, http.StatusBadRequest, "IllegalLocationConstraintException")
		},
	} {
		store := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.Header.Get("Authorization"), "/af-south-1/") {
				flatBucket{"file": "hello"}.ServeHTTP(w, r)
			} else {
				refuse(w, r)
			}
		})
		if _, err := store.Locate(t.Context(), "s3://bucket/file"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAcceptEncodingIsSentButNotSigned(t *testing.T) {
	store := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept-Encoding") != "identity" || strings.Contains(r.Header.Get("Authorization"), "accept-encoding") {
			t.Errorf("%s %s has the headers %v", r.Method, r.URL, r.Header)
		}
		flatBucket{"data/a": "hello"}.ServeHTTP(w, r)
	})
	sourcetest.Expect(t, must(store.Locate(t.Context(), "s3://bucket/data/a")).File, []byte("hello"), 0, 5)
	must(must(store.Locate(t.Context(), "s3://bucket/data/")).Dir.List(t.Context()))
}

func TestEveryKeyHasAPath(t *testing.T) {
	paths := map[string]string{
		"a b+c%41": "a b+c%41", "escape\x1b": "escape\x1b", "scans/plain": "scans/plain",
		"scans//under": "scans/~2F/under", "labels": "labels", "labels/below": "labels~2F/below",
		"./dot": "~2E/dot", "../dots": "~2E./dots", "scans/.": "scans/~2E", "real~2F/name": "real~2F/name",
		"marked/inside": "marked/inside",
	}
	bucket, want := flatBucket{"data/marked": "", "data/scans/": ""}, map[string]string{}
	for key, path := range paths {
		bucket["data/"+key], want[path] = key, key
	}
	root := func() source.Dir {
		return must(mockS3(t, bucket.ServeHTTP).Locate(t.Context(), "s3://bucket/data/")).Dir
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
		if places := must(mockS3(t, bucket.ServeHTTP).Glob(t.Context(), "s3://bucket/data/"+pattern)); len(places) != 1 || places[0].Name() != "s3://bucket/data/"+want {
			t.Errorf("%s matches %v", pattern, places)
		}
	}
}

func TestSurveyGivesTheNewestTimeAtAnyDepth(t *testing.T) {
	bucket := flatBucket{"a/zarr.json": "1", "a/c/0/0": "123", "a/c/0/1": "12", "b": "12345"}
	dir := must(mockS3(t, bucket.ServeHTTP).Locate(t.Context(), "s3://bucket/a/")).Dir
	if got := must(source.OriginBelow(dir).Resolve(t.Context())).ModTime; !got.Equal(bucket.modified("a/c/0/0")) {
		t.Errorf("got %v", got)
	}
}

func TestBrokenListingIsNotAShortOne(t *testing.T) {
	for _, token := range []string{"", "<NextContinuationToken>same</NextContinuationToken>"} {
		store := mockS3(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "<ListBucketResult><IsTruncated>true</IsTruncated>%s<Contents><Key>a</Key></Contents></ListBucketResult>", token)
		})
		if places, err := store.Glob(t.Context(), "s3://bucket/*"); err == nil {
			t.Errorf("got %d places", len(places))
		}
	}
}
