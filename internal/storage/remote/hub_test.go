package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/remote/hub/hubtest"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

const hubToken, hubRoot = "hf_hush", "hf://datasets/org/name"

// A standIn is a Hub and its CDN, each behind a proxy.
type standIn struct {
	*hubtest.Hub
	front, cdn *remotetest.Proxy
}

func newHub(t *testing.T, access hubtest.Access, files map[string][]byte) *standIn {
	h := &standIn{Hub: hubtest.New(hubToken)}
	h.front = remotetest.NewProxy(t, h.Hub)
	h.cdn = remotetest.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.Header), "hush") {
			t.Errorf("the CDN got the headers %v", r.Header)
		}
		h.ServeHTTP(w, r)
	}))
	h.CDN = h.cdn.URL
	remotetest.UseHub(t, h.front.URL)
	h.push(access, files)
	return h
}

func (h *standIn) push(access hubtest.Access, files map[string][]byte) {
	all := fstest.MapFS{}
	for name, data := range files {
		all[name] = &fstest.MapFile{Data: data}
	}
	must(h.Push("datasets/org/name", "main", access, all))
}

func (h *standIn) expect(t *testing.T, kind string, most int) {
	t.Helper()
	if n := h.Requests(kind); n > most {
		t.Errorf("%d requests for %s, want at most %d", n, kind, most)
	}
}

func TestHubIsHeldToOneCommit(t *testing.T) {
	h := newHub(t, hubtest.Public, map[string][]byte{"a/file": []byte("old"), "a/gone": {1}})
	store := NewClient(Options{}, nil)
	must(store.Locate(t.Context(), hubRoot))
	h.push(hubtest.Public, map[string][]byte{"a/file": []byte("new")})
	old := must(store.Locate(t.Context(), hubRoot+"@main/a/file"))
	sourcetest.Expect(t, old.File, []byte("old"), 0, 3)
	sourcetest.Expect(t, must(old.Dir.Open(t.Context(), "gone")), []byte{1}, 0, 1)
	next := must(NewClient(Options{}, nil).Locate(t.Context(), hubRoot+"/a/file"))
	sourcetest.Expect(t, next.File, []byte("new"), 0, 3)
	if source.KeyOf(old.File) == source.KeyOf(next.File) || !old.Origin().ModTime.Equal(hubtest.Modified) {
		t.Errorf("the old file has the key %q and the time %v", source.KeyOf(old.File), old.Origin().ModTime)
	}
}

func TestHubListingsAreFew(t *testing.T) {
	const dirs, each, pageSize = 400, 3, 100
	files := map[string][]byte{"d/.hidden/0.bin": {1}}
	for i := range dirs * each {
		files[fmt.Sprintf("d/%d/%d.bin", i/each, i%each)] = []byte{1}
	}
	h := newHub(t, hubtest.Public, files)
	h.PageSize = pageSize
	const pages = dirs*(each+1)/pageSize + 1
	if places := must(NewClient(Options{}, nil).Glob(t.Context(), hubRoot+"/**/0.bin")); len(places) != dirs {
		t.Errorf("%d places", len(places))
	}
	h.expect(t, hubtest.API, 1+pages)

	top := must(NewClient(Options{}, nil).Locate(t.Context(), hubRoot+"/d")).Dir
	var walkers sync.WaitGroup
	for part := range slices.Chunk(must(top.List(t.Context()))[1:], dirs/4) {
		walkers.Go(func() {
			for _, entry := range part {
				dir := must(top.Sub(t.Context(), entry.Name))
				if n := len(must(dir.List(t.Context()))); n != each || must(dir.Open(t.Context(), "1.bin")).Size() != 1 {
					t.Errorf("%s has %d files", entry.Name, n)
				}
			}
		})
	}
	walkers.Wait()
	h.expect(t, hubtest.API, 128+2*pages)
	h.expect(t, hubtest.Resolvers, 0)
}

func TestHubListingIsWholeOrAnError(t *testing.T) {
	h := newHub(t, hubtest.Public, map[string][]byte{"a": {1}, "b": {1}, "c": {1}})
	h.PageSize = 1
	link := func(to string) remotetest.Mishap {
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			rewrite(w, r, server, func(header http.Header) {
				if header.Get("Link") != "" {
					header.Set("Link", strings.NewReplacer("QUERY", strings.SplitAfter(header.Get("Link"), "?")[1]).Replace(to))
				}
			})
		}
	}
	laterPages := func(m remotetest.Mishap) remotetest.Mishap {
		return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Query().Has("cursor") {
				m(w, r, server)
			} else {
				server.ServeHTTP(w, r)
			}
		}
	}
	for name, c := range map[string]struct {
		mishap remotetest.Mishap
		works  bool
	}{
		"a link to another host": {link("<" + h.cdn.URL + "/?QUERY"), true},
		"a link back":            {link(`</?cursor=1>; rel="next"`), false},
		"a page that is absent":  {laterPages(remotetest.Status(404)), false},
		"a page that is empty":   {laterPages(remotetest.Status(200)), false},
	} {
		h.front.Inject(remotetest.Always, c.mishap)
		places, err := NewClient(Options{}, nil).Glob(t.Context(), hubRoot+"/*")
		if strayed, _ := h.cdn.Traffic(); strayed > 0 || c.works && len(places) != 3 || !c.works && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			t.Errorf("%s: %d places, %v", name, len(places), err)
		}
	}
}

func TestHubRefusalsSayWhatToDo(t *testing.T) {
	for _, c := range []struct {
		access        hubtest.Access
		setting, path string
		kind          error
		says          []string
	}{
		{hubtest.Gated, "", "/", fs.ErrPermission, []string{"is restricted", "accept its terms", "HF_TOKEN"}},
		{hubtest.Private, "", "", fs.ErrNotExist, []string{"private", "HF_TOKEN"}},
		{hubtest.Private, "HF_TOKEN=hush", "/file", fs.ErrPermission, []string{"Invalid credentials", "HF_TOKEN"}},
		{hubtest.Public, "HF_TOKEN=" + hubToken, "s", fs.ErrNotExist, []string{"Repository not found", "HF_TOKEN"}},
		{hubtest.Public, "HF_TOKEN=Bearer hush", "", fault.ErrUsage, []string{"HF_TOKEN"}},
		{hubtest.Public, "", "@v9/file", fs.ErrNotExist, []string{"v9", "branch, tag or commit"}},
		{hubtest.Public, "", "/absent/file", fs.ErrNotExist, []string{"no such path"}},
		{hubtest.Public, "HF_HUB_OFFLINE=1", "", fault.ErrUsage, []string{"HF_HUB_OFFLINE"}},
		{hubtest.Public, "HF_ENDPOINT=mirror", "", fault.ErrUsage, []string{"HF_ENDPOINT"}},
	} {
		newHub(t, c.access, map[string][]byte{"file": {1}})
		if name, value, ok := strings.Cut(c.setting, "="); ok {
			t.Setenv(name, value)
		}
		_, err := NewClient(Options{}, nil).Locate(t.Context(), hubRoot+c.path)
		lacks := func(words string) bool { return !strings.Contains(err.Error(), words) }
		if !errors.Is(err, c.kind) || slices.ContainsFunc(c.says, lacks) || !lacks("hush") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestHubTokenIsReadAgainWhenRefused(t *testing.T) {
	h := newHub(t, hubtest.Gated, map[string][]byte{"a": {1}, "b": {2}})
	login := func(token string) {
		h.SetToken(token)
		if err := os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte(token), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	login("hush-1")
	place := must(NewClient(Options{}, nil).Locate(t.Context(), hubRoot+"/a"))
	sourcetest.Expect(t, place.File, []byte{1}, 0, 1)
	login("hush-2")
	sourcetest.Expect(t, must(place.Dir.Open(t.Context(), "b")), []byte{2}, 0, 1)
}

func TestARedirectIsUsedUntilItsTargetRefuses(t *testing.T) {
	h := newHub(t, hubtest.Private, map[string][]byte{"file": content})
	t.Setenv("HF_TOKEN", hubToken)
	options := Options{Headers: map[string]http.Header{h.front.URL: {"Authorization": {"Bearer " + hubToken}, "User-Agent": {"hush"}, "X-Key": {"hush"}}}}
	for _, location := range []string{hubRoot + "/file", h.front.URL + "/datasets/org/name/resolve/main/file"} {
		file := must(NewClient(options, nil).Locate(t.Context(), location)).File
		for round := range 2 {
			var readers sync.WaitGroup
			for i := range 4 {
				readers.Go(func() { sourcetest.Expect(t, file, content, (6*i+3*round)*blockSize, 10) })
			}
			readers.Wait()
			h.expect(t, hubtest.Resolvers, 1)
			h.Expire()
		}
	}
}

func TestHubFileOfAnotherSizeIsRefused(t *testing.T) {
	h := newHub(t, hubtest.Public, map[string][]byte{"file": content[:100]})
	file := must(NewClient(Options{}, nil).Locate(t.Context(), hubRoot+"/file")).File
	h.cdn.Inject(1, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = w.Write(make([]byte, 200)) })
	if _, err := file.ReadAt(t.Context(), make([]byte, 10), 0); !fault.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	h := newHub(t, hubtest.Public, map[string][]byte{"a": {1}, "b": {2}, "c/d": {3}})
	log, lines := test.NewNullLogger()
	store := NewClient(Options{Runtime: resources.New(resources.Options{Log: log})}, nil).(*client)
	a, b := must(store.Locate(t.Context(), hubRoot+"/a")), must(store.Locate(t.Context(), hubRoot+"/b"))
	store.Timeout = 2 * time.Second
	h.Throttle(hubtest.Resolvers, 2500*time.Millisecond)
	var first sync.WaitGroup
	first.Go(func() { sourcetest.Expect(t, a.File, []byte{1}, 0, 1) })
	for deadline := time.Now().Add(time.Minute); lines.LastEntry() == nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	sourcetest.Expect(t, b.File, []byte{2}, 0, 1)
	first.Wait()
	h.expect(t, hubtest.Resolvers, 3)
	if said := lines.AllEntries(); len(said) != 1 || !strings.Contains(said[0].Message, "HF_TOKEN") {
		t.Errorf("the log has %v", said)
	}
	h.Throttle(hubtest.API, 90*time.Minute)
	if _, err := store.Locate(t.Context(), hubRoot+"/c/d"); !fault.IsTransient(err) || !strings.Contains(err.Error(), "try again in 1h") {
		t.Errorf("a long wait gave %v", err)
	}
}

func TestRequestPayerIsSignedOnEveryRequest(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	server := remotetest.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Request-Payer") == "requester" && strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer") {
			flatBucket{"a/file": "hello"}.ServeHTTP(w, r)
		} else {
			s3Error(w, http.StatusForbidden, "AccessDenied")
		}
	}))
	if _, err := NewClient(Options{EndpointURL: server.URL}, nil).Locate(t.Context(), "s3://bucket/a/file"); err == nil || !strings.Contains(err.Error(), "--request-payer") {
		t.Errorf("got %v", err)
	}
	place := must(NewClient(Options{EndpointURL: server.URL, RequestPayer: true}, nil).Locate(t.Context(), "s3://bucket/a/file"))
	sourcetest.Expect(t, place.File, []byte("hello"), 0, 5)
	must(place.Dir.List(t.Context()))
}
