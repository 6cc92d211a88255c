package gs

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
)

// An issuer gives the tokens hush1, hush2 and so on. It also stands in for the
// metadata server, so that the library looks for no other.
type issuer struct {
	*remotetest.Proxy
	t *testing.T
}

func newIssuer(t *testing.T) issuer {
	var issued atomic.Int32
	server := remotetest.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/token") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "hush%d", "token_type": "Bearer", "expires_in": 3600}`, issued.Add(1))
	}))
	t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(server.URL, "http://"))
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_QUOTA_PROJECT", "GOOGLE_CLOUD_PROJECT"} {
		t.Setenv(name, "")
	}
	return issuer{server, t}
}

// login writes the file that gcloud does.
func (i issuer) login() {
	dir := filepath.Join(os.Getenv("HOME"), ".config", "gcloud")
	text := fmt.Appendf(nil, `{"type": "authorized_user", "client_id": "id", "client_secret": "hush", "refresh_token": "hush",
		"quota_project_id": "mine", "token_uri": "%s/token"}`, i.URL)
	must(0, os.MkdirAll(dir, 0o700))
	must(0, os.WriteFile(filepath.Join(dir, "application_default_credentials.json"), text, 0o600))
}

// signedIn returns a bucket that is read with credentials.
func signedIn(t *testing.T, o backend.Options, answer http.HandlerFunc) backend.Store {
	return &bucket{newService(o, must(url.Parse(remotetest.NewProxy(t, answer).URL))), "private"}
}

// demanding serves an object to requests that have a header.
func demanding(name, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("X-Goog-Generation", "1"); r.Header.Get(name) != value {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}

func TestATokenIsKeptUntilItIsRefused(t *testing.T) {
	for _, hasFile := range []bool{true, false} {
		if tokens := newIssuer(t); hasFile {
			tokens.login()
		}
		store := signedIn(t, options(), demanding("Authorization", "Bearer hush2"))
		for range 3 {
			if _, err := store.Stat(t.Context(), "key"); err != nil {
				t.Errorf("with a file %v: %v", hasFile, err)
			}
		}
	}
}

func TestATokenDoesNotFollowARedirect(t *testing.T) {
	newIssuer(t).login()
	elsewhere := remotetest.NewProxy(t, demanding("Authorization", ""))
	must(signedIn(t, options(), http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP).Stat(t.Context(), "key"))
}

func TestOnlyARequesterWhoAgreesIsBilled(t *testing.T) {
	newIssuer(t).login()
	for pays, project := range map[bool]string{true: "mine", false: ""} {
		o := options()
		o.RequestPayer = pays
		must(signedIn(t, o, demanding("X-Goog-User-Project", project)).Stat(t.Context(), "key"))
	}
}

func TestFailuresOfCredentialsSayWhatToDo(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(issuer)
		lasts   bool
	}{
		"none":           {func(i issuer) { i.Inject(remotetest.Always, remotetest.Status(404)) }, true},
		"a missing file": {func(i issuer) { i.t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "absent.json") }, true},
		"revoked":        {func(i issuer) { i.login(); i.Inject(remotetest.Always, remotetest.Status(400)) }, true},
		"a busy issuer":  {func(i issuer) { i.login(); i.Inject(remotetest.Always, remotetest.Status(503)) }, false},
	} {
		c.prepare(newIssuer(t))
		_, err := signedIn(t, options(), demanding("Authorization", "")).Stat(t.Context(), "key")
		if err == nil || backend.IsPermanent(err) != c.lasts || !strings.Contains(err.Error(), "--no-sign-request") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", name, err)
		}
	}
	anonymous := options()
	anonymous.NoSignRequest = true
	must(signedIn(t, anonymous, demanding("Authorization", "")).Stat(t.Context(), "key"))
}
