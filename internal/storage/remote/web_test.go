package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	stdlog "log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/sirupsen/logrus/hooks/test"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func TestPlainServersAreSources(t *testing.T) {
	for name, m := range map[string]remotetest.Mishap{
		"ignores ranges": remotetest.Without("Range"),
		"tells no size":  remotetest.Without("Range", "Content-Length"),
		"tells no size of a range": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			rewrite(w, r, server, func(h http.Header) {
				if span, _, ok := strings.Cut(h.Get("Content-Range"), "/"); ok {
					h.Set("Content-Range", span+"/*")
				}
			})
		},
		"has no version": remotetest.Without("Etag", "Last-Modified"),
	} {
		t.Run(name, func(t *testing.T) {
			s, data := newWebSite(t), content[:1_500_000]
			s.Put("file", data)
			s.Inject(remotetest.Always, m)
			s.options.Runtime = sized(2 * blockSize)
			sourcetest.Run(t, data, func(*testing.T) source.Source { return s.file(t.Context()) })
		})
	}
}

func TestServerThatIgnoresRangesIsDownloadedOnce(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	s.Inject(remotetest.Always, remotetest.Without("Range"))
	log, lines := test.NewNullLogger()
	s.options = Options{Runtime: resources.New(resources.Options{CacheSize: 1, Log: log}), Disk: diskcache.New(t.TempDir(), diskcache.DefaultLimit, nil)}
	file := s.file(t.Context())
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
		file := s.file(t.Context())
		s.Inject(1, usable)
		sourcetest.Expect(t, file, content, off, 1000)
	}
	for _, wrong := range []remotetest.Mishap{answer(fmt.Sprintf("bytes=%d-", off+1)), remotetest.Without("Content-Range")} {
		file := s.file(t.Context())
		s.Inject(1, wrong)
		if _, err := file.ReadAt(t.Context(), make([]byte, 10), off); err == nil {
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
		if _, err := must(s.client().Locate(t.Context(), s.Root+"a.zarr")).Dir.List(t.Context()); !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%d: listing gave %v", code, err)
		}
		if _, err := s.client().Locate(t.Context(), s.Root+"b.zarr"); err == nil || errors.Is(err, fs.ErrNotExist) != (code == 404) {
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
	s.options.Runtime = resources.New(resources.Options{Log: log})
	store, signed := s.client(), strings.Replace(s.Root, "://", "://me:hush@", 1)+"%s?X-Amz-Signature=hush"
	place := must(store.Locate(t.Context(), fmt.Sprintf(signed, "file")))
	if again := must(s.client().Locate(t.Context(), fmt.Sprintf(signed, "file")+"-again")); source.KeyOf(again.File) != source.KeyOf(place.File) {
		t.Error("a new signature changes the key")
	}
	_, absent := store.Locate(t.Context(), fmt.Sprintf(signed, "absent"))
	_, invalid := store.Locate(t.Context(), strings.Replace(signed, "%s", "%zz", 1))
	said := fmt.Sprint(place.Name(), place.Dir.Name(), place.Base, source.KeyOf(place.File), must(place.Dir.Open(t.Context(), "beside")).Name(), absent, invalid)

	s.Inject(2, remotetest.Reset)
	sourcetest.Expect(t, place.File, content, 0, 1)
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.Referer() != "" {
			t.Error("a redirect names where it came from")
		}
		http.Redirect(w, r, s.Root+"loop?token=hush", http.StatusFound)
	})
	_, looped := place.File.ReadAt(t.Context(), make([]byte, 1), 4<<20)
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
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("ETag", `"the same for all"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(r.URL.RawQuery+r.Header.Get("Authorization")))
	})
	store := s.client()
	withUser := func(user string) string { return strings.Replace(s.Root, "://", "://"+user+"@", 1) + "file" }
	for url, sharesKey := range map[string]bool{
		s.Root + "file?id=#": false, s.Root + "file?sig=#": false, s.Root + "file?signature=a&st=#": false,
		s.Root + "file?X-Amz-Signature=a&versionId=#": false, s.Root + "file?X-Amz-Signature=a&x-amz-meta-part=#": false,
		withUser("user#:word"): false, withUser("user:word#"): true,
		s.Root + "file?X-Amz-Date=#&X-Amz-Signature=#": true, s.Root + "file?sv=1&sp=r&se=#&sig=#": true,
	} {
		one, two := must(store.Locate(t.Context(), strings.ReplaceAll(url, "#", "1"))).File, must(store.Locate(t.Context(), strings.ReplaceAll(url, "#", "2"))).File
		if (source.KeyOf(one) == source.KeyOf(two)) != sharesKey || bytes.Equal(must(source.ReadAll(t.Context(), one, 100)), must(source.ReadAll(t.Context(), two, 100))) {
			t.Errorf("%s has the keys %q and %q, or one content", url, source.KeyOf(one), source.KeyOf(two))
		}
	}
	if _, err := store.Glob(t.Context(), s.Root+"*.tar"); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("a wildcard gave %v", err)
	}
}

func TestWeakETagNeverJoinsVersions(t *testing.T) {
	for _, dated := range []bool{false, true} {
		s := newWebSite(t)
		var age atomic.Int64
		s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			rewrite(w, r, server, func(h http.Header) {
				h.Set("ETag", `W/"1"`)
				if h.Del("Last-Modified"); dated {
					h.Set("Last-Modified", time.Unix(1e9+age.Load(), 0).UTC().Format(http.TimeFormat))
				}
			})
		})
		s.Put("file", content)
		file := must(must(s.client().Locate(t.Context(), s.Root)).Dir.Open(t.Context(), "file"))
		sourcetest.Expect(t, file, content, 0, 10)
		s.Put("file", make([]byte, len(content)))
		age.Add(1)
		if _, err := file.ReadAt(t.Context(), make([]byte, 10), 5<<20); !fault.IsTransient(err) {
			t.Errorf("dated %v: a read of the new version gave %v", dated, err)
		}
		if key := source.KeyOf(file); (key != "") != dated || dated && key == source.KeyOf(s.file(t.Context())) {
			t.Errorf("dated %v: the key is %q", dated, key)
		}
	}
}

func TestHopelessServersFailAtOnce(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = stdlog.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	plain := strings.Replace(newWebSite(t).URL, "http:", "https:", 1)
	for _, url := range []string{untrusted.URL, plain} {
		if _, err := NewClient(Options{}, nil).Locate(t.Context(), url+"/file"); err == nil || strings.Contains(err.Error(), "gave up") {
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
