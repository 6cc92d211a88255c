package remotetest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/arrayfs/arrayfs/internal/storage/remote/hub/hubtest"
)

// UseHub points hf:// at an endpoint, and hides the user's own settings and token.
func UseHub(t testing.TB, endpoint string) {
	for _, name := range []string{"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN"} {
		t.Setenv(name, "")
	}
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_ENDPOINT", endpoint)
}

// NewHubSite makes a folder in a repository, which commits what was Put when it is next asked. The proxy
// stands before the API and the CDN, and so does not count the redirects to the CDN.
func NewHubSite(t testing.TB) *Site {
	hub := hubtest.New("")
	s := &Site{Proxy: NewProxy(t, hub), Root: "hf://datasets/org/name/data/"}
	hub.CDN = s.URL
	var mu sync.Mutex
	files, changed := fstest.MapFS{}, true
	s.Put = func(name string, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		if delete(files, "data/"+name); data != nil {
			files["data/"+name] = &fstest.MapFile{Data: data}
		}
		changed = true
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/api/") {
			hub.ServeHTTP(w, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if changed {
			if _, err := hub.Push("datasets/org/name", "main", hubtest.Public, maps.Clone(files)); err != nil {
				t.Error(err)
			}
		}
		changed = false
		http.Redirect(w, r, s.URL+r.RequestURI, http.StatusTemporaryRedirect)
	}))
	t.Cleanup(front.Close)
	UseHub(t, front.URL)
	return s
}
