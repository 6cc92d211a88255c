package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

const (
	defaultRevision = "main"
	// maxAnswer bounds one answer of the API.
	maxAnswer = 64 << 20
)

// A repository is a store at the commit that its revision had when it was first asked.
type repository struct {
	*service
	name
	traits   backend.Traits
	commit   atomic.Pointer[commit]
	tree     tree
	requests singleflight.Group
}

type commit struct {
	SHA          string
	LastModified time.Time
	Gated        json.RawMessage // false, or the way in which access is granted
}

func newRepository(s *service, n name) *repository {
	root := "hf://" + n.path()
	if n.revision != "" {
		root += "@" + rest.Escape(n.revision)
	}
	return &repository{service: s, name: n, traits: backend.Traits{Root: root, Endpoint: backend.Redact(s.endpoint), Fixed: true, Dataset: n.kind == "datasets"}}
}

func (r *repository) Traits() backend.Traits { return r.traits }

func (r *repository) newRequest(ctx context.Context, path string, want backend.Range) (*http.Request, error) {
	request, err := rest.NewRangeRequest(ctx, r.endpoint+"/"+path, want)
	if token := r.token.get(); err == nil && token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request, err
}

// call decodes the API's answer about the repository, and returns its headers.
func call[T any](ctx context.Context, r *repository, path string, into *T) (http.Header, error) {
	request, err := r.newRequest(ctx, "api/"+r.kind+"/"+r.id+"/"+path, backend.Range{Whole: true})
	if err != nil {
		return nil, err
	}
	answer, err := r.api.Do(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(io.LimitReader(backend.Watch(ctx, answer.Body), maxAnswer))
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(text, into) != nil {
		return nil, errNoHub
	}
	return answer.Header, nil
}

var errNoHub = backend.Permanent(errors.New("the server does not answer as the Hub does; check HF_ENDPOINT and any proxy"))

// share runs step, or waits for another caller's that has the same name.
func (r *repository) share(ctx context.Context, name string, step func() error) error {
	select {
	case done := <-r.requests.DoChan(name, func() (any, error) { return nil, step() }):
		if done.Err == nil {
			backend.Progress(ctx)
		}
		return done.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pin returns the commit, and asks for it the first time.
func (r *repository) pin(ctx context.Context) (*commit, error) {
	if c := r.commit.Load(); c != nil {
		return c, nil
	}
	err := r.share(ctx, "commit", func() error {
		c := new(commit)
		// Without expand, the answer names every file.
		_, err := call(ctx, r, "revision/"+rest.Escape(cmp.Or(r.revision, defaultRevision))+"?expand=sha&expand=lastModified&expand=gated", c)
		if backend.Is(err, backend.Absent) || err == nil && (c.SHA == "" || strings.Trim(c.SHA, "0123456789abcdef") != "") {
			return errNoHub
		}
		if err == nil && c.Gated != nil && string(c.Gated) != "false" {
			err = r.checkAccess(ctx, c)
		}
		if err == nil {
			r.commit.CompareAndSwap(nil, c)
		}
		return err
	})
	return r.commit.Load(), err
}

// checkAccess fails if the gate is closed. Anyone may list what lies behind
// one, which would give a mount in which every read fails.
func (r *repository) checkAccess(ctx context.Context, c *commit) error {
	answer, err := r.open(ctx, c, ".gitattributes", backend.Range{N: 1})
	if err == nil {
		rest.Drain(answer.Body)
	} else if backend.Is(err, backend.Absent) || backend.Is(err, backend.OutOfRange) {
		return nil
	}
	return err
}

func (r *repository) open(ctx context.Context, c *commit, key string, want backend.Range) (*http.Response, error) {
	request, err := r.newRequest(ctx, r.path()+"/resolve/"+c.SHA+"/"+strings.ReplaceAll(rest.Escape(key), "%2F", "/"), want)
	if err != nil {
		return nil, err
	}
	return r.files.Follow(request, true)
}

// Stat answers from the listing of the file's directory.
func (r *repository) Stat(ctx context.Context, key string) (backend.Version, error) {
	c, err := r.pin(ctx)
	if err != nil {
		return backend.Version{}, err
	} else if key == "" {
		return backend.Version{}, backend.ErrDirectory
	}
	dir, base := split(key)
	entries, err := r.directory(ctx, c, dir)
	switch e, found := entries[base]; {
	case err != nil:
		return backend.Version{}, err
	case !found:
		return backend.Version{}, &backend.Error{Kind: backend.Absent, Text: fmt.Sprintf("the repository has no such path at commit %.7s", c.SHA)}
	case e.isDir:
		return backend.Version{}, backend.ErrDirectory
	default:
		return e.version(c), nil
	}
}

func (r *repository) ReadRange(ctx context.Context, key string, want backend.Range) (*backend.Response, error) {
	listed, err := r.Stat(ctx, key)
	if err != nil {
		return nil, err
	}
	want.Unless = "" // The CDN has ETags of its own.
	answer, err := r.open(ctx, r.commit.Load(), key, want)
	if refusal, ok := errors.AsType[*backend.Error](err); ok {
		return nil, notAnAbsence(new(*refusal))
	} else if err != nil {
		return nil, err
	}
	got, err := rest.NewResponse(answer, answer.Body)
	if err != nil {
		return nil, err
	}
	if got.Size != listed.Size && (got.Size >= 0 || got.Encoding != "") {
		got.Body.Close()
		return nil, backend.Permanent(fmt.Errorf("the Hub lists it with %d bytes, and sends a file of another size; check HF_ENDPOINT and any proxy", listed.Size))
	}
	got.Version = listed
	return got, nil
}
