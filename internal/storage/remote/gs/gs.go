// Package gs reads gs:// URLs through Google Cloud Storage's JSON API. It stands in for
// cloud.google.com/go/storage, which would bring gRPC for the two requests that are needed.
package gs

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/credential"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

// maxMessage bounds what is read of an error, and maxDetail what is shown.
const maxMessage, maxDetail = 8 << 10, 400

type service struct {
	client   *rest.Client
	endpoint string
}

// New returns the service for gs:// URLs. As in Google's own clients, an emulator gets no credentials.
func New(o backend.Options) (backend.Service, error) {
	emulator := strings.TrimSpace(os.Getenv("STORAGE_EMULATOR_HOST"))
	if emulator == "" {
		return newService(o, &url.URL{Scheme: "https", Host: "storage.googleapis.com"}), nil
	}
	if !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	u, err := url.Parse(emulator)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fault.Usagef("STORAGE_EMULATOR_HOST needs a server such as localhost:4443 or https://localhost:4443")
	}
	o.NoSignRequest = true
	return newService(o, u), nil
}

func newService(o backend.Options, server *url.URL) *service {
	advice := "check that the account may read and list the bucket, as the role Storage Object Viewer allows"
	if o.NoSignRequest {
		advice = "the request had no credentials, so the bucket must be public"
	}
	s := &service{rest.NewClient(o, func(r *http.Response) error { return explain(r, advice) }), rest.Origin(server)}
	if !o.NoSignRequest {
		credential.Attach(s.client.HTTP, server, authorizer(s.client.HTTP.Transport, o.RequestPayer))
	}
	return s
}

// explain reads an error, which is plain text for a download and JSON for a listing.
// A missing bucket has the status and the reason of a missing object, so only the words tell.
func explain(r *http.Response, advice string) error {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxMessage))
	var structured struct{ Error struct{ Message string } }
	message := strings.TrimSpace(string(body))
	if json.Unmarshal(body, &structured) == nil {
		message = structured.Error.Message
	}
	if strings.HasPrefix(message, "<") || message == http.StatusText(r.StatusCode) {
		message = ""
	}
	e := rest.StatusError(r, message[:min(len(message), maxDetail)], advice)
	switch {
	case e.Kind == backend.Absent && strings.HasPrefix(message, "The specified bucket does not exist"):
		e.Kind = backend.NoStore
	case r.StatusCode == http.StatusBadRequest && strings.Contains(strings.ToLower(message), "requester pays"):
		e.Text += "; pass --request-payer to have your project billed"
	}
	return e
}

// A bucket's keys are taken as they are written.
type bucket struct {
	*service
	name string
}

func (s *service) Parse(location string) (backend.Store, string, error) {
	_, path, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(path, "/")
	if !bucketName().MatchString(name) {
		return nil, "", fault.Usagef("%s: write gs://BUCKET/PATH; a bucket's name has lower-case letters, digits, '-', '_' and '.'", backend.Redact(location))
	}
	return &bucket{s, name}, key, nil
}

var bucketName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`) })

func (b *bucket) Traits() backend.Traits {
	return backend.Traits{Root: "gs://" + b.name, Endpoint: b.endpoint, ListsAfter: true}
}

func (b *bucket) Stat(ctx context.Context, key string) (backend.Version, error) {
	return backend.StatByReading(ctx, b, key)
}

// ReadRange gives the generation as the ETag. Google's own ETag also changes
// with the metadata, and is spelled in another way in a listing.
func (b *bucket) ReadRange(ctx context.Context, key string, want backend.Range) (*backend.Response, error) {
	if key == "." || key == ".." || strings.ContainsAny(key, "\r\n") {
		return nil, &backend.Error{Kind: backend.Absent, Text: "no object can have this name"}
	}
	query := url.Values{"alt": {"media"}}
	if want.Unless != "" {
		query.Set("ifGenerationNotMatch", backend.BareETag(want.Unless))
		want.Unless = ""
	}
	request, err := rest.NewRangeRequest(ctx, b.endpoint+"/download/storage/v1/b/"+b.name+"/o/"+rest.Escape(key)+"?"+query.Encode(), want)
	if err != nil {
		return nil, err
	}
	r, err := b.client.Do(request)
	if err != nil {
		return nil, err
	}
	generation := r.Header.Get("X-Goog-Generation")
	if generation == "" {
		r.Body.Close()
		return nil, errNoGeneration
	}
	r.Header.Set("ETag", etag(generation))
	return rest.NewResponse(r, r.Body)
}

var errNoGeneration = backend.Permanent(errors.New("the answer names no generation, so it is not Cloud Storage's; check STORAGE_EMULATOR_HOST and any proxy"))

func etag(generation string) string { return `"` + generation + `"` }
