package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	stdlog "log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"
	"github.com/sirupsen/logrus/hooks/test"

	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/diskcache"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/sourcetest"
)

func TestPlainServersAreSources(t *testing.T) {
	for name, m := range map[string]remotetest.Mishap{
		"ignores ranges": remotetest.Without("Range"),
		"tells no size":  remotetest.Without("Range", "Content-Length"),
		"has no version": remotetest.Without("Etag", "Last-Modified"),
	} {
		t.Run(name, func(t *testing.T) {
			s, data := newWebSite(t), content[:1_500_000]
			s.Put("file", data)
			s.Inject(remotetest.Always, m)
			s.options.Cache = cache.New(2 * blockSize)
			sourcetest.Run(t, data, func(*testing.T) source.Source { return s.file() })
		})
	}
}

func TestServerThatIgnoresRangesIsDownloadedOnce(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	s.Inject(remotetest.Always, remotetest.Without("Range"))
	log, lines := test.NewNullLogger()
	s.options = Options{Cache: cache.New(1), Disk: diskcache.New(t.TempDir(), diskcache.DefaultLimit, nil), Log: log}
	file := s.file()
	s.Traffic()
	for _, off := range []int{2 << 20, 0, len(content) - 10, 1 << 20, 4 << 20} {
		sourcetest.Expect(t, file, content, off, 10)
	}
	if requests, _ := s.Traffic(); requests != 1 || len(lines.AllEntries()) != 1 {
		t.Errorf("%d requests, %d lines logged", requests, len(lines.AllEntries()))
	}
}

func TestAnswersAreHeldToTheRange(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	answer := func(span string) remotetest.Mishap {
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			r.Header.Set("Range", span)
			server.ServeHTTP(w, r)
		}
	}
	const off = 4 * blockSize
	for _, usable := range []remotetest.Mishap{remotetest.Without("Range"), answer("bytes=1000-"), answer(fmt.Sprintf("bytes=%d-%d", off, off+99))} {
		file := s.file()
		s.Inject(1, usable)
		sourcetest.Expect(t, file, content, off, 1000)
	}
	for _, wrong := range []remotetest.Mishap{answer(fmt.Sprintf("bytes=%d-", off+1)), remotetest.Without("Content-Range")} {
		file := s.file()
		s.Inject(1, wrong)
		if _, err := file.ReadAt(make([]byte, 10), off); err == nil {
			t.Error("a wrong range was taken")
		}
	}
}

func TestDirectoryOnAServerWithNoListings(t *testing.T) {
	for _, code := range []int{403, 404} {
		s := newWebSite(t)
		s.Put("a.zarr/.zarray", []byte("{}"))
		s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if strings.HasSuffix(r.URL.Path, ".zarray") {
				server.ServeHTTP(w, r)
			} else {
				w.WriteHeader(code)
			}
		})
		if _, err := must(s.store().Locate(s.Root + "a.zarr")).Dir.List(); !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%d: listing gave %v", code, err)
		}
		if _, err := s.store().Locate(s.Root + "b.zarr"); err == nil || errors.Is(err, fs.ErrNotExist) != (code == 404) {
			t.Errorf("%d: an absent directory gave %v", code, err)
		}
	}
}

func TestSecretsReachOnlyTheServer(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	s.Put("beside", content[:1])
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if _, password, _ := r.BasicAuth(); password != "hush" || !strings.HasPrefix(r.URL.Query().Get("X-Amz-Signature"), "hush") {
			t.Errorf("%s came without its credentials", r.URL.Path)
		}
		server.ServeHTTP(w, r)
	})
	log, lines := test.NewNullLogger()
	log.SetLevel(logrus.DebugLevel)
	s.options.Log = log
	store, signed := s.store(), strings.Replace(s.Root, "://", "://me:hush@", 1)+"%s?X-Amz-Signature=hush"
	place := must(store.Locate(fmt.Sprintf(signed, "file")))
	if again := must(s.store().Locate(fmt.Sprintf(signed, "file") + "-again")); source.KeyOf(again.File) != source.KeyOf(place.File) {
		t.Error("a new signature changes the key")
	}
	_, absent := store.Locate(fmt.Sprintf(signed, "absent"))
	_, invalid := store.Locate(strings.Replace(signed, "%s", "%zz", 1))
	said := fmt.Sprint(place.Name(), place.Dir.Name(), place.Base, source.KeyOf(place.File), must(place.Dir.Open("beside")).Name(), absent, invalid)

	s.Inject(2, remotetest.Reset)
	sourcetest.Expect(t, place.File, content, 0, 1)
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.Referer() != "" {
			t.Error("a redirect names where it came from")
		}
		http.Redirect(w, r, s.Root+"loop?token=hush", http.StatusFound)
	})
	_, looped := place.File.ReadAt(make([]byte, 1), 4<<20)
	said += looped.Error()
	for _, line := range lines.AllEntries() {
		said += line.Message
	}
	if strings.Contains(said, "hush") {
		t.Error(said)
	}
}

func TestQueryTellsObjectsApart(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content[:1])
	store := s.store()
	one, two := must(store.Glob(s.Root+"file?id=1")), must(store.Glob(s.Root+"file?id=2"))
	if source.KeyOf(one[0].File) == source.KeyOf(two[0].File) {
		t.Error("they share a key")
	}
	if _, err := store.Glob(s.Root + "*.tar"); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("a wildcard gave %v", err)
	}
}

func TestHopelessServersFailAtOnce(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = stdlog.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	plain := strings.Replace(newWebSite(t).URL, "http:", "https:", 1)
	for _, url := range []string{untrusted.URL, plain} {
		if _, err := NewStore(Options{}, nil).Locate(url + "/file"); err == nil || strings.Contains(err.Error(), "gave up") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"a?b@c.tar":                                "a?b@c.tar",
		"https://me:pw@host/a.tar?sig=1&b=2":       "https://host/a.tar",
		"https://token@host:8443/a.tar":            "https://host:8443/a.tar",
		"https://me:p/w@d@host/a.tar":              "https://host/a.tar",
		"https://host:8443/a@v1/b.tar":             "https://host:8443/a@v1/b.tar",
		"http://[::1]:80/a?x=me@home":              "http://[::1]:80/a",
		`Get "https://host/a?sig=1": reset`:        `Get "https://host/a": reset`,
		"train=https://h/a?s=1 val=http://h/b?s=2": "train=https://h/a val=http://h/b",
		"s3://key:se/cret@bucket/a-??.tar":         "s3://bucket/a-??.tar",
	} {
		if got := Redact(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

// FuzzAnswer checks that no headers put a body outside its object.
func FuzzAnswer(f *testing.F) {
	f.Add("bytes 0-9/10", int64(10))
	f.Add("bytes 5-4/*", int64(-1))
	f.Fuzz(func(t *testing.T, span string, length int64) {
		r, err := newResponse(&http.Response{StatusCode: http.StatusPartialContent, ContentLength: length, Header: http.Header{"Content-Range": {span}}}, http.NoBody)
		if err == nil && (r.start < 0 || r.start >= r.Size || length > r.Size-r.start) {
			t.Errorf("%d bytes at %d of %d", length, r.start, r.Size)
		}
	})
}
