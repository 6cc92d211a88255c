package remote

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
)

// A flatBucket is an S3 service whose keys need not be paths.
type flatBucket map[string]string

// newFlatSite is for a test that puts nothing once it has begun to read.
func newFlatSite(t *testing.T) *site {
	bucket := flatBucket{}
	s := &remotetest.Site{Proxy: remotetest.NewProxy(t, bucket), Root: "s3://bucket/data/"}
	s.Put = func(name string, data []byte) { bucket["data/"+name] = string(data) }
	return &site{s, Options{EndpointURL: s.URL, NoSignRequest: true}}
}

// modified is later for a longer object.
func (b flatBucket) modified(key string) time.Time { return time.Unix(1e9+int64(len(b[key])), 0).UTC() }

func (b flatBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if key := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/bucket"), "/"); key == "" {
		b.list(w, r.URL.Query())
	} else if data, ok := b[key]; ok {
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", b.modified(key), strings.NewReader(data))
	} else {
		s3Error(w, http.StatusNotFound, "NoSuchKey")
	}
}

func (b flatBucket) list(w http.ResponseWriter, query url.Values) {
	encode, prefix := func(key string) string { return key }, query.Get("prefix")
	fmt.Fprint(w, "<ListBucketResult>")
	if query.Get("encoding-type") == "url" {
		encode = url.QueryEscape
		fmt.Fprint(w, "<EncodingType>url</EncodingType>")
	}
	for _, key := range slices.Sorted(maps.Keys(b)) {
		rest, ok := strings.CutPrefix(key, prefix)
		if folder, _, deeper := strings.Cut(rest, "/"); ok && deeper && query.Has("delimiter") {
			fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>", encode(prefix+folder+"/"))
		} else if ok {
			fmt.Fprintf(w, `<Contents><Key>%s</Key><Size>%d</Size><ETag>"1"</ETag><LastModified>%s</LastModified></Contents>`,
				encode(key), len(b[key]), b.modified(key).Format(time.RFC3339))
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

func s3Error(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

// rewrite passes on a server's answer with other headers.
func rewrite(w http.ResponseWriter, r *http.Request, server http.Handler, change func(http.Header)) {
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, r)
	maps.Copy(w.Header(), answer.Header())
	change(w.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}
