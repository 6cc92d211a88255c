package remotetest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

// forwardTo returns the URL of a server that a script has started, and a way to it.
func forwardTo(t testing.TB, name string) (*url.URL, *httputil.ReverseProxy) {
	server, err := url.Parse(testenv.Server(t, name))
	if err != nil {
		t.Fatal(err)
	}
	// It keeps the Host header, which signatures cover.
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: server.Scheme, Host: server.Host})
	transport := &http.Transport{DisableCompression: true}
	t.Cleanup(transport.CloseIdleConnections)
	forward.Transport, forward.ErrorLog = transport, log.New(io.Discard, "", 0)
	return server, forward
}

func notFound(header http.Header, body string) Mishap {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		maps.Copy(w.Header(), header)
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, body)
	}
}

// Send makes a request that must succeed, unless it deletes what is absent.
func Send(t testing.TB, method, url string, header http.Header, body []byte) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	if err != nil {
		t.Error(err)
		return
	}
	maps.Copy(request.Header, header)
	r, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return
	}
	defer r.Body.Close()
	if said, _ := io.ReadAll(r.Body); r.StatusCode >= http.StatusMultipleChoices && (method != http.MethodDelete || r.StatusCode != http.StatusNotFound) {
		t.Errorf("%s %s: %s: %s", method, url, r.Status, said)
	}
}

// NewS3Site makes a folder in a bucket of scripts/s3-server.
func NewS3Site(t testing.TB, bucket string) *Site {
	server, forward := forwardTo(t, "s3")
	folder := rand.Text() + "/"
	client := s3.New(s3.Options{
		BaseEndpoint: new(server.String()), UsePathStyle: true, Region: os.Getenv("AWS_REGION"),
		Credentials: credentials.NewStaticCredentialsProvider(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), ""),
	})
	s := &Site{Proxy: NewProxy(t, forward), Root: "s3://" + bucket + "/" + folder, NoBucket: notFound(nil, "<Error><Code>NoSuchBucket</Code></Error>")}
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

// NewGCSSite makes a folder in a bucket of scripts/gcs-server, and points STORAGE_EMULATOR_HOST at its proxy.
func NewGCSSite(t testing.TB, bucket string) *Site {
	server, forward := forwardTo(t, "gcs")
	// fake-gcs-server lacks this precondition of a download.
	forward.ModifyResponse = func(r *http.Response) error {
		if unless := r.Request.URL.Query().Get("ifGenerationNotMatch"); unless != "" && unless == r.Header.Get("X-Goog-Generation") {
			r.Body.Close()
			r.StatusCode, r.Header, r.Body = http.StatusNotModified, http.Header{}, http.NoBody
		}
		return nil
	}
	folder := rand.Text() + "/"
	s := &Site{Proxy: NewProxy(t, forward), Root: "gs://" + bucket + "/" + folder, NoBucket: notFound(nil, "The specified bucket does not exist.")}
	t.Setenv("STORAGE_EMULATOR_HOST", s.URL)
	s.Put = func(name string, data []byte) {
		if data == nil {
			Send(t, http.MethodDelete, fmt.Sprint(server, "/storage/v1/b/", bucket, "/o/", url.PathEscape(folder+name)), nil, nil)
		} else {
			Send(t, http.MethodPost, fmt.Sprint(server, "/upload/storage/v1/b/", bucket, "/o?uploadType=media&name=", url.QueryEscape(folder+name)), nil, data)
		}
	}
	return s
}

// NewAzureSite makes a folder in a container of scripts/azure-server, and points AZURE_STORAGE_CONNECTION_STRING at its proxy.
func NewAzureSite(t testing.TB, container string) *Site {
	const variable = "AZURE_STORAGE_CONNECTION_STRING"
	account, forward := forwardTo(t, "azure")
	folder := rand.Text() + "/"
	s := &Site{Proxy: NewProxy(t, forward), Root: "az://" + container + "/" + folder, NoBucket: notFound(http.Header{"X-Ms-Error-Code": {"ContainerNotFound"}}, "")}
	credentials, _, _ := strings.Cut(os.Getenv(variable), ";BlobEndpoint=")
	t.Setenv(variable, credentials+";BlobEndpoint="+s.URL+account.Path)
	s.Put = func(name string, data []byte) {
		blob, method := *account, http.MethodPut
		if blob.Path += "/" + container + "/" + folder + name; data == nil {
			method = http.MethodDelete
		}
		Send(t, method, blob.String(), http.Header{"X-Ms-Blob-Type": {"BlockBlob"}}, data)
	}
	return s
}
