package az

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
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

// setOnly replaces Azure's variables with NAME=value pairs, whose names follow AZURE_STORAGE_.
// The SDK is kept to the variables, and so from the instance metadata service.
func setOnly(t *testing.T, pairs ...string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AZURE_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv("AZURE_STORAGE_"+name, value)
	}
}

func open(url string, anonymous bool) (backend.Store, error) {
	s, err := New(backend.Options{Runtime: resources.New(resources.Options{}), NoSignRequest: anonymous})
	if err != nil {
		return nil, err
	}
	store, _, err := s.Parse(url)
	return store, err
}

func mocked(t *testing.T, answer http.HandlerFunc) backend.Store {
	setOnly(t, "SERVICE_ENDPOINT="+remotetest.NewProxy(t, answer).URL, "SAS_TOKEN=sig=hush")
	return must(open("az://private", false))
}

func TestBadURLs(t *testing.T) {
	setOnly(t, "SERVICE_ENDPOINT=http://localhost:1")
	for _, url := range []string{"az://", "az:///key", "az://data@me.blob.core.windows.net/key", "az://*/key", "az://../key", "az://data?sig=hush"} {
		if _, err := open(url, true); !errors.Is(err, fault.ErrUsage) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestErrorsHaveTheirKinds(t *testing.T) {
	for code, c := range map[string]struct {
		status int
		kind   backend.Kind
		says   string
	}{
		"BlobNotFound": {404, backend.Absent, ""}, "ContainerNotFound": {404, backend.NoStore, ""}, "ResourceNotFound": {404, backend.Denied, "SAS"},
		"PublicAccessNotPermitted": {409, backend.Denied, "SAS"}, "AuthenticationFailed": {403, backend.Denied, "SAS"},
		"BlobArchived": {409, backend.Refused, "tier"}, "ServerBusy": {503, backend.Busy, ""}, "OperationTimedOut": {500, backend.Busy, ""},
	} {
		_, err := mocked(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Ms-Error-Code", code)
			w.Header().Set("Retry-After", "7")
			http.Error(w, r.URL.String(), c.status)
		}).Stat(t.Context(), "key")
		e, ok := errors.AsType[*backend.Error](err)
		if !ok || e.Kind != c.kind || e.RetryAfter != 7*time.Second || !strings.Contains(e.Text, code) || !strings.Contains(e.Text, c.says) || strings.Contains(e.Text, "hush") {
			t.Errorf("%s gave %#v", code, err)
		}
	}
}

func TestPathSyntaxIsNotSent(t *testing.T) {
	store := mocked(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL.Path) })
	for _, key := range []string{"a/../b", "./a", `a\b`} {
		if _, err := store.Stat(t.Context(), key); !backend.Is(err, backend.Absent) {
			t.Errorf("%s gave %v", key, err)
		}
	}
}

// Azurite has no hierarchical namespace, and encodes no names.
func TestListingOfAHierarchicalNamespace(t *testing.T) {
	store := mocked(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Date"] = nil
		_, _ = io.WriteString(w, "\ufeff"+`<?xml version="1.0" encoding="utf-8"?><EnumerationResults><Blobs>
			<BlobPrefix><Name Encoded="true">a%2F%EF%BF%BF/</Name><Properties><ResourceType>directory</ResourceType></Properties></BlobPrefix>
			<Blob><Name>a/folder</Name><Properties><ResourceType>directory</ResourceType><Content-Length>0</Content-Length></Properties></Blob>
			<Blob><Name> a%41 &amp; </Name><Properties><Last-Modified>Sun, 09 Sep 2001 01:46:40 GMT</Last-Modified><Etag>0x8D</Etag>
				<ResourceType>file</ResourceType><Content-Length>5</Content-Length><Content-Encoding /></Properties><Metadata /></Blob>
			</Blobs><NextMarker>2!x</NextMarker></EnumerationResults>`)
	})
	modified := time.Unix(1e9, 0).UTC()
	want := backend.Page{Next: "2!x", Newest: modified, Items: []backend.Item{
		{Part: "folder", IsDir: true}, {Part: " a%41 & ", Version: &backend.Version{Size: 5, ETag: `"0x8D"`, Modified: modified}}, {Part: "\uffff", IsDir: true},
	}}
	if got := must(store.List(t.Context(), backend.Query{Dir: "a/", Limit: 3})); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAnotherServersPageIsNoListing(t *testing.T) {
	for _, page := range []string{"", "<html>Sign in</html>", "<EnumerationResults><Blobs>"} {
		if _, err := mocked(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }).List(t.Context(), backend.Query{Limit: 1}); !backend.IsPermanent(err) {
			t.Errorf("%q gave %v", page, err)
		}
	}
}

func TestAMarkedBlobIsAnEmptyDirectory(t *testing.T) {
	endpoint, sas, _ := strings.Cut(testenv.Server(t, "azure"), "?")
	dir := fmt.Sprint("marked-", os.Getpid(), "/")
	remotetest.Send(t, http.MethodPut, endpoint+"/private/"+dir+"empty?"+sas, http.Header{"X-Ms-Blob-Type": {"BlockBlob"}, "X-Ms-Meta-Hdi_isfolder": {"true"}}, nil)
	setOnly(t, "SERVICE_ENDPOINT="+endpoint, "SAS_TOKEN="+sas)
	store := must(open("az://private", false))
	if _, err := store.Stat(t.Context(), dir+"empty"); !errors.Is(err, backend.ErrDirectory) {
		t.Errorf("as a file it gave %v", err)
	}
	for dir, want := range map[string][]backend.Item{dir: {{Part: "empty", IsDir: true}}, dir + "empty/": {{}}, dir + "absent/": nil} {
		if got := must(store.List(t.Context(), backend.Query{Dir: dir, Limit: 10})).Items; !reflect.DeepEqual(got, want) {
			t.Errorf("%s lists %+v", dir, got)
		}
	}
}
