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

// NewHubSite makes a folder in a repository, to which each Put is a commit. The proxy
// stands before the API and the CDN, and so does not count the redirects to the CDN.
func NewHubSite(t testing.TB) *Site {
	hub := hubtest.New("")
	s := &Site{Proxy: NewProxy(t, hub), Root: "hf://datasets/org/name/data/"}
	hub.CDN = s.URL
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") {
			http.Redirect(w, r, s.URL+r.RequestURI, http.StatusTemporaryRedirect)
		} else {
			hub.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	UseHub(t, front.URL)
	var mu sync.Mutex
	files := fstest.MapFS{}
	s.Put = func(name string, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		if delete(files, "data/"+name); data != nil {
			files["data/"+name] = &fstest.MapFile{Data: data}
		}
		if _, err := hub.Push("datasets/org/name", "main", hubtest.Public, maps.Clone(files)); err != nil {
			t.Error(err)
		}
	}
	return s
}
