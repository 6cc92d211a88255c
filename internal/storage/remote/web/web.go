// Package web reads http:// and https:// URLs.
package web

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

type service struct {
	client  *rest.Client
	headers map[string]http.Header
}

// New returns the service for web addresses.
func New(o backend.Options) (backend.Service, error) {
	return &service{headers: o.Headers, client: rest.NewClient(o, func(r *http.Response) error {
		return rest.StatusError(r, "", "check the credentials in the URL or in --header-file, and whether they have expired")
	})}, nil
}

// A site is a server, with the user and the query that go to each of its files.
type site struct {
	*service
	root   url.URL
	traits backend.Traits
}

func (w *service) Parse(location string) (backend.Store, string, error) {
	u, err := url.Parse(location)
	if err != nil || u.Host == "" {
		if scheme, others, _ := strings.Cut(location, "://"); strings.Contains(others, "@") {
			location = scheme + "://..." // Nothing tells where a password in it ends.
		}
		return nil, "", fault.Usagef("%s: this is not a valid URL; write characters such as %%, # and ? as %%25, %%23 and %%3F", backend.Redact(location))
	}
	s := &site{service: w, root: url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host, RawQuery: u.RawQuery}}
	s.traits = backend.Traits{Root: u.Scheme + "://" + u.Host, Session: u.User.String() + " " + u.RawQuery, Variant: variant(u), Site: true}
	return s, strings.TrimPrefix(u.ResolveReference(u).EscapedPath(), "/"), nil
}

func (s *site) Traits() backend.Traits { return s.traits }

func (s *site) url(key string) *url.URL {
	u := s.root
	u.RawPath = "/" + key
	u.Path, _ = url.PathUnescape(u.RawPath)
	return &u
}

func (s *site) send(ctx context.Context, key string, want backend.Range) (*http.Response, error) {
	request, err := rest.NewRangeRequest(ctx, s.url(key).String(), want)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, s.headers[rest.Origin(request.URL)])
	return s.client.Follow(request, false)
}

func (s *site) Stat(ctx context.Context, key string) (backend.Version, error) {
	s.client.Forget(s.url(key))               // It may now redirect to another version.
	return backend.StatByReading(ctx, s, key) // A signed URL may not allow HEAD.
}

func (s *site) ReadRange(ctx context.Context, key string, want backend.Range) (*backend.Response, error) {
	r, err := s.send(ctx, key, want)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(r.Request.URL.Path, "/"+path.Base(s.url(key).Path)+"/") {
		rest.Drain(r.Body)
		return nil, backend.ErrDirectory
	}
	return rest.NewResponse(r, r.Body)
}

// A signingScheme is the parameters that change when a URL is signed again.
type signingScheme struct{ required, optional []string }

var signingSchemes = []signingScheme{
	{[]string{"X-Amz-Signature"}, []string{"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-SignedHeaders", "X-Amz-Security-Token"}},
	{[]string{"X-Goog-Signature"}, []string{"X-Goog-Algorithm", "X-Goog-Credential", "X-Goog-Date", "X-Goog-Expires", "X-Goog-SignedHeaders"}},
	{[]string{"AWSAccessKeyId", "Signature", "Expires"}, []string{"X-Amz-Security-Token"}},
	{[]string{"GoogleAccessId", "Signature", "Expires"}, nil},
	{[]string{"Key-Pair-Id", "Signature"}, []string{"Expires", "Policy"}}, // CloudFront
	{[]string{"sv", "sig", "sp", "se"}, []string{"st", "skt", "ske"}},     // Azure
}

// variant is a digest of the user's name and of the query, since either may
// choose the content. Only a cloud's signature is known not to.
func variant(u *url.URL) string {
	parts := strings.Split(u.RawQuery, "&")
	sets := func(part, key string) bool { return strings.EqualFold(strings.Split(part, "=")[0], key) }
	lacks := func(key string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return sets(part, key) })
	}
	for _, scheme := range signingSchemes {
		if !slices.ContainsFunc(scheme.required, lacks) {
			for _, key := range slices.Concat(scheme.required, scheme.optional) {
				parts = slices.DeleteFunc(parts, func(part string) bool { return sets(part, key) })
			}
		}
	}
	kept := strings.Join(parts, "&")
	if user := u.User.Username(); user != "" {
		kept += " " + user
	}
	if kept == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(kept)))
}
