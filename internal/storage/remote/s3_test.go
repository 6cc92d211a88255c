package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func TestCredentials(t *testing.T) {
	public, private := newS3Site(t, "public"), newS3Site(t, "private")
	public.Put("file", content[:10])
	private.Put("file", content[:10])
	refused := func(want string) {
		t.Helper()
		_, err := private.client().Locate(t.Context(), private.Root+"file")
		if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	refused("403")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	refused("no AWS credentials")
	public.options.NoSignRequest, private.options.NoSignRequest = true, true
	refused("403")
	sourcetest.Expect(t, public.file(t.Context()), content, 0, 10)
}

// mockS3 returns a store whose S3 service is answer.
func mockS3(t *testing.T, answer http.HandlerFunc) *client {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	return NewClient(Options{EndpointURL: remotetest.NewProxy(t, answer).URL}, nil).(*client)
}

func TestBucketInAnotherRegion(t *testing.T) {
	for name, refuse := range map[string]http.HandlerFunc{
		"every answer names it": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "af-south-1")
			w.WriteHeader(http.StatusMovedPermanently)
		},
		"only the bucket names it": func(w http.ResponseWriter, r *http.Request) {
			if strings.Trim(r.URL.Path, "/") == "bucket" {
				w.Header().Set("X-Amz-Bucket-Region", "af-south-1")
			}
			s3Error(w, http.StatusBadRequest, "IllegalLocationConstraintException")
		},
	} {
		store := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.Header.Get("Authorization"), "/af-south-1/") {
				flatBucket{"file": "hello"}.ServeHTTP(w, r)
			} else {
				refuse(w, r)
			}
		})
		if _, err := store.Locate(t.Context(), "s3://bucket/file"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAcceptEncodingIsSentButNotSigned(t *testing.T) {
	store := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept-Encoding") != "identity" || strings.Contains(r.Header.Get("Authorization"), "accept-encoding") {
			t.Errorf("%s %s has the headers %v", r.Method, r.URL, r.Header)
		}
		flatBucket{"data/a": "hello"}.ServeHTTP(w, r)
	})
	sourcetest.Expect(t, must(store.Locate(t.Context(), "s3://bucket/data/a")).File, []byte("hello"), 0, 5)
	must(must(store.Locate(t.Context(), "s3://bucket/data/")).Dir.List(t.Context()))
}

func TestSurveyGivesTheNewestTimeAtAnyDepth(t *testing.T) {
	bucket := flatBucket{"a/zarr.json": "1", "a/c/0/0": "123", "a/c/0/1": "12", "b": "12345"}
	dir := must(mockS3(t, bucket.ServeHTTP).Locate(t.Context(), "s3://bucket/a/")).Dir
	if got := must(source.OriginBelow(dir).Resolve(t.Context())).ModTime; !got.Equal(bucket.modified("a/c/0/0")) {
		t.Errorf("got %v", got)
	}
}

func TestBrokenListingIsNotAShortOne(t *testing.T) {
	for _, token := range []string{"", "<NextContinuationToken>same</NextContinuationToken>"} {
		store := mockS3(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "<ListBucketResult><IsTruncated>true</IsTruncated>%s<Contents><Key>a</Key></Contents></ListBucketResult>", token)
		})
		if places, err := store.Glob(t.Context(), "s3://bucket/*"); err == nil {
			t.Errorf("got %d places", len(places))
		}
	}
}
