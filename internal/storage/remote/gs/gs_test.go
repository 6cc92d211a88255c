package gs

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func options() backend.Options { return backend.Options{Runtime: resources.New(resources.Options{})} }

// emulated returns the bucket "private" of a server.
func emulated(t *testing.T, server string) backend.Store {
	t.Setenv("STORAGE_EMULATOR_HOST", server)
	store, _, err := must(New(options())).Parse("gs://private")
	return must(store, err)
}

func TestEmulatorHost(t *testing.T) {
	for host, want := range map[string]string{
		"localhost:4443": "http://localhost:4443", "127.0.0.1:4443/": "http://127.0.0.1:4443", "https://[::1]:4443": "https://[::1]:4443",
		"http://me:hush@localhost:4443/storage/v1/": "http://localhost:4443",
	} {
		if got := emulated(t, host).Traits().Endpoint; got != want {
			t.Errorf("%q gives %s", host, got)
		}
	}
	for _, host := range []string{"http://", "grpc://localhost:1", "local host"} {
		t.Setenv("STORAGE_EMULATOR_HOST", host)
		if _, err := New(options()); !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%q gave %v", host, err)
		}
	}
}

func TestBadURLs(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", "localhost:1")
	for _, url := range []string{"gs://", "gs:///key", "gs://me:hush@bucket/key", "gs://*/key", "gs://../key"} {
		if _, _, err := must(New(options())).Parse(url); !errors.Is(err, fault.ErrUsage) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestAGzipEncodedObjectIsReadAsStored(t *testing.T) {
	var stored bytes.Buffer
	w := gzip.NewWriter(&stored)
	must(w.Write(bytes.Repeat([]byte("1,2\n"), 1000)))
	w.Close()
	server, key := testenv.Server(t, "gcs"), fmt.Sprint("gzip-", os.Getpid())
	remotetest.Send(t, http.MethodPost, server+"/upload/storage/v1/b/private/o?uploadType=media&contentEncoding=gzip&name="+key, nil, stored.Bytes())
	store := emulated(t, server)
	listed := *must(store.List(t.Context(), backend.Query{Prefix: key, Limit: 1})).Items[0].Version
	if v := must(store.Stat(t.Context(), key)); !v.Same(listed) || v.Size != int64(stored.Len()) || v.Encoding != "gzip" || listed.Encoding != "gzip" {
		t.Errorf("it is %+v, and listed as %+v", v, listed)
	}
	r := must(backend.ReadStored(t.Context(), store, key, backend.Range{Off: 5, N: 20}))
	defer r.Body.Close()
	if got := must(io.ReadAll(r.Body)); !bytes.Equal(got, stored.Bytes()[5:25]) {
		t.Errorf("a range holds %q", got)
	}
}

func TestErrorsHaveTheirKinds(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		kind   backend.Kind
		says   string
	}{
		{404, "No such object: private/The specified bucket does not exist.", backend.Absent, "No such object"},
		{404, "The specified bucket does not exist.", backend.NoStore, "bucket"},
		{404, `{"error": {"code": 404, "message": "The specified bucket does not exist."}}`, backend.NoStore, "bucket"},
		{400, "Bucket is a requester pays bucket but no user project provided.", backend.Refused, "--request-payer"},
		{401, "Anonymous caller does not have storage.objects.get access\x1b", backend.Denied, `access\x1b"); the request had no credentials`},
		{429, "", backend.Busy, "429"},
		{503, "<html>", backend.Busy, "503"},
	} {
		server := remotetest.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			http.Error(w, c.body, c.status)
		}))
		_, err := emulated(t, server.URL).Stat(t.Context(), "key")
		if e, ok := errors.AsType[*backend.Error](err); !ok || e.Kind != c.kind || e.RetryAfter != 7*time.Second || !strings.Contains(e.Text, c.says) {
			t.Errorf("%d %q gave %#v", c.status, c.body, err)
		}
	}
}

func TestAnotherServersPageIsNeitherAnObjectNorAListing(t *testing.T) {
	for _, page := range []string{"", "{}", "<html>Sign in</html>", `{"kind": "storage#objects", "items": [{"size": "many"}]}`} {
		store := emulated(t, remotetest.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) })).URL)
		_, statErr := store.Stat(t.Context(), "key")
		if _, err := store.List(t.Context(), backend.Query{Limit: 1}); !backend.IsPermanent(err) || !backend.IsPermanent(statErr) {
			t.Errorf("%q gave %v and %v", page, statErr, err)
		}
	}
}
