package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestProgressIsABarOnATerminal(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			time.Sleep(2 * quietFor)
		}
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(make([]byte, 8<<20)))
	}))
	defer server.Close()
	got := onTerminal(t, "export", server.URL+"/zeros", t.TempDir(), "--path=data.raw",
		"--disk-cache-size=0", "--format=raw", "--raw-dtype=u1", "--sig-shape=1024,1024")
	for _, want := range []string{"exporting ", " / 8.0 MiB [", "/s", " left", "exported 1 file, 8.0 MiB"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
}
