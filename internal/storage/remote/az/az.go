// Package az reads az:// URLs through Azure Blob Storage's REST API. It stands in for
// azblob, which would bring Apache Arrow for the two requests that are needed.
package az

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/credential"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

// apiVersion is one whose listings encode the names that XML cannot hold.
const apiVersion = "2021-12-02"

type service struct {
	client   *rest.Client
	endpoint string
}

// New returns the service for az:// URLs, whose account the environment names.
func New(o backend.Options) (backend.Service, error) {
	a, err := findAccount()
	if err != nil {
		return nil, err
	}
	var advice string
	client := rest.NewClient(o, func(r *http.Response) error { return explain(r, advice) })
	authorize, advice, err := a.authorizer(o.NoSignRequest, client.HTTP.Transport)
	if err != nil {
		return nil, err
	}
	credential.Attach(client.HTTP, a.endpoint, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		r.Header.Set("X-Ms-Version", apiVersion)
		return authorize(r, next)
	})
	return &service{client, a.endpoint.String()}, nil
}

// explain keeps the error's code only, as its message may quote a signature.
func explain(r *http.Response, advice string) error {
	code := r.Header.Get("X-Ms-Error-Code")
	e := rest.StatusError(r, code, advice)
	switch code {
	case "ContainerNotFound", "ContainerBeingDeleted":
		e.Kind = backend.NoStore
		e.Text += "; write az://CONTAINER/PATH, and name the account only in the environment"
	case "ResourceNotFound", "PublicAccessNotPermitted": // how 404 and 409 refuse a request with no credentials
		e.Kind = backend.Denied
		e.Text += "; " + advice
	case "BlobArchived", "BlobBeingRehydrated":
		e.Text += "; it is in the archive tier, and can be read once it has been moved to another"
	}
	return e
}

// A container's keys are taken as they are written.
type container struct {
	*service
	name string
}

func (s *service) Parse(location string) (backend.Store, string, error) {
	_, path, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(path, "/")
	if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-$") != "" {
		return nil, "", fault.Usagef("%s: write az://CONTAINER/PATH, with the account in AZURE_STORAGE_ACCOUNT; a container's name has lower-case letters, digits and '-'", backend.Redact(location))
	}
	return &container{s, name}, key, nil
}

func (c *container) Traits() backend.Traits {
	return backend.Traits{Root: "az://" + c.name, Endpoint: c.endpoint}
}

func (c *container) Stat(ctx context.Context, key string) (backend.Version, error) {
	return backend.StatByReading(ctx, c, key)
}

func (c *container) ReadRange(ctx context.Context, key string, want backend.Range) (*backend.Response, error) {
	parts := strings.Split(key, "/")
	// The service takes these for path syntax, and would give another blob.
	if slices.Contains(parts, ".") || slices.Contains(parts, "..") || strings.Contains(key, `\`) {
		return nil, &backend.Error{Kind: backend.Absent, Text: "no blob can have this name"}
	}
	for i, part := range parts {
		parts[i] = rest.Escape(part)
	}
	request, err := rest.NewRangeRequest(ctx, c.endpoint+"/"+c.name+"/"+strings.Join(parts, "/"), want)
	if err != nil {
		return nil, err
	}
	r, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	if r.ContentLength <= 0 && (r.Header.Get("X-Ms-Resource-Type") == "directory" || strings.EqualFold(r.Header.Get("X-Ms-Meta-"+folderMark), "true")) {
		rest.Drain(r.Body)
		return nil, backend.ErrDirectory
	}
	if r.Header.Get("Content-Range") == "bytes 0--1/0" { // Azurite's answer for an empty blob, where Azure's is 416
		r.Header.Del("Content-Range")
		r.StatusCode = http.StatusOK
	}
	return rest.NewResponse(r, r.Body)
}

// folderMark is the metadata of an empty blob that stands for a directory. A
// hierarchical namespace reports it, and Hadoop and BlobFuse write it in a flat one.
const folderMark = "hdi_isfolder"
