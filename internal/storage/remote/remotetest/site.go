package remotetest

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

// A Site is a server behind a proxy, with a folder for one test.
type Site struct {
	*Proxy
	// Root is the folder's URL, with a final slash.
	Root string
	// Endpoint is what --endpoint-url takes. It is empty for a web server.
	Endpoint string
	// Put stores a file, or deletes it if data is nil. It bypasses the proxy.
	Put func(name string, data []byte)
}

// Everywhere runs a test against a web server and against S3.
func Everywhere(t *testing.T, test func(t *testing.T, s *Site)) {
	t.Run("web", func(t *testing.T) { test(t, NewWebSite(t)) })
	t.Run("s3", func(t *testing.T) { test(t, NewS3Site(t, "private")) })
}

// NewWebSite lists directories as Apache does.
func NewWebSite(t testing.TB) *Site {
	var mu sync.Mutex
	files := fstest.MapFS{}
	s := &Site{Put: func(name string, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		if delete(files, "data/"+name); data != nil {
			files["data/"+name] = &fstest.MapFile{Data: data, ModTime: time.Now(), Sys: fmt.Sprintf(`"%x"`, sha256.Sum256(data))}
		}
	}}
	s.Proxy = NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.Trim(r.URL.Path, "/")
		mu.Lock()
		file := files[name]
		entries, _ := files.ReadDir(name)
		mu.Unlock()
		switch {
		case file != nil:
			w.Header().Set("ETag", file.Sys.(string))
			http.ServeContent(w, r, "", file.ModTime, bytes.NewReader(file.Data))
		case len(entries) == 0:
			http.NotFound(w, r)
		case !strings.HasSuffix(r.URL.Path, "/"):
			http.Redirect(w, r, r.URL.EscapedPath()+"/", http.StatusMovedPermanently)
		default:
			fmt.Fprint(w, `<title>Index of /</title><a href="../">..</a><a href="?C=N">Name</a><a href="/">top</a>`)
			for _, entry := range entries {
				fmt.Fprintf(w, `<a href="%s%s">x</a>`, url.PathEscape(entry.Name()), map[bool]string{true: "/"}[entry.IsDir()])
			}
		}
	}))
	s.Root = s.URL + "/data/"
	return s
}

// NewS3Site makes a folder in a bucket of scripts/s3-server: "private" or "public".
func NewS3Site(t testing.TB, bucket string) *Site {
	endpoint, folder := testenv.S3(t), rand.Text()+"/"
	target, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target) // It keeps the Host header, which signatures cover.
	forward.ErrorLog = log.New(io.Discard, "", 0)
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: os.Getenv("AWS_REGION"),
		Credentials: credentials.NewStaticCredentialsProvider(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), ""),
	})
	s := &Site{Proxy: NewProxy(t, forward), Root: "s3://" + bucket + "/" + folder}
	s.Endpoint = s.URL
	s.Put = func(name string, data []byte) {
		var err error
		if key := aws.String(folder + name); data == nil {
			_, err = client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &bucket, Key: key})
		} else {
			_, err = client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: key, Body: bytes.NewReader(data)})
		}
		if err != nil {
			t.Error(err)
		}
	}
	return s
}
