package rest

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

func TestExpiry(t *testing.T) {
	noon := time.Date(2025, 1, 2, 12, 0, 0, 0, time.UTC)
	for query, want := range map[string]time.Time{
		"Expires=1735819200&Signature=a":                   noon,
		"X-Amz-Date=20250102T110000Z&X-Amz-Expires=3600":   noon,
		"X-Goog-Date=20250102T115900Z&X-Goog-Expires=0060": noon,
		"sig=a&se=2025-01-02T12%3A00%3A00Z":                noon,
		"Expires=never":                                    {},
	} {
		if values, _ := url.ParseQuery(query); !expiry(values).Equal(want) {
			t.Errorf("%s ends at %v", query, expiry(values))
		}
	}
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	for to, want := range map[string]bool{
		"http://HOST:80/b": true, "https://host/b": true,
		"http://host:81/b": false, "https://host:8443/b": false, "http://cdn.host/b": false,
	} {
		request := &http.Request{URL: &url.URL{Scheme: "http", Host: "host"}, Header: http.Header{"X-Key": {"a"}, "Range": {"bytes=0-0"}}}
		target, _ := url.Parse(to)
		if sent := redirected(request, target).Header; (sent.Get("X-Key") != "") != want || sent.Get("Range") == "" {
			t.Errorf("%s gets %v", to, sent)
		}
	}
	if trusts(&url.URL{Scheme: "https", Host: "host"}, &url.URL{Scheme: "http", Host: "host"}) {
		t.Error("a credential for https goes to http")
	}
}

// The Hub redirects a renamed repository to its new name, and that to the CDN.
func TestATargetThatRedirectsIsReplaced(t *testing.T) {
	var resolves atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/old":
			http.Redirect(w, r, "/new", http.StatusTemporaryRedirect)
		case r.URL.Path != "/new":
		case resolves.Add(1) == 1:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			http.Redirect(w, r, "/cdn", http.StatusFound)
		}
	}))
	defer server.Close()
	runtime := resources.New(resources.Options{})
	defer runtime.Close()
	client := NewClient(backend.Options{Runtime: runtime}, func(r *http.Response) error { return StatusError(r, "", "") })
	for i := range 5 {
		request, _ := NewRangeRequest(t.Context(), server.URL+"/old", backend.Range{N: 1})
		if r, err := client.Follow(request, true); err == nil {
			Drain(r.Body)
		} else if i > 0 {
			t.Fatal(err)
		}
	}
	if got := resolves.Load(); got != 2 {
		t.Errorf("%d resolves, want the refused one and one more", got)
	}
}

func TestRenewal(t *testing.T) {
	for header, want := range map[string]time.Duration{
		`"api";r=0;t=55`: 56 * time.Second, `"api";r=1;t=55`: 0, `"a";r=9;t=900, "b"; t=4; r=0`: 5 * time.Second, `"api";r=0;t=-1`: 0, ``: 0,
	} {
		if got, spent := renewal(http.Header{"Ratelimit": {header}}); got != want || spent != (want > 0) {
			t.Errorf("%s gives %s", header, got)
		}
	}
}
