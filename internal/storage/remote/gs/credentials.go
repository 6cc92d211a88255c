package gs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/credential"
)

const (
	// The second scope is the one that workload identity and impersonation need.
	readScope, cloudScope = "https://www.googleapis.com/auth/devstorage.read_only", "https://www.googleapis.com/auth/cloud-platform"
	// tokenTimeout ends a request for a token that its caller has given up on.
	tokenTimeout = time.Minute
	advice       = "run 'gcloud auth application-default login', set GOOGLE_APPLICATION_CREDENTIALS, or pass --no-sign-request for a public bucket"
)

// A grant is a token, and the project that pays if the requester does.
type grant struct{ token, project string }

// authorizer uses Application Default Credentials.
func authorizer(transport http.RoundTripper, pays bool) credential.Authorizer {
	client := &http.Client{Transport: transport, Timeout: tokenTimeout}
	return credential.Bearer(func(ctx context.Context) (grant, time.Time, error) {
		// Not all of the library heeds a context.
		var g grant
		var expires time.Time
		done := make(chan error, 1)
		go func() {
			var err error
			g, expires, err = load(context.WithValue(ctx, oauth2.HTTPClient, client), pays)
			done <- err
		}()
		select {
		case err := <-done:
			return g, expires, err
		case <-ctx.Done():
			return grant{}, time.Time{}, ctx.Err()
		}
	}, func(g grant, h http.Header) {
		if h.Set("Authorization", "Bearer "+g.token); g.project != "" {
			h.Set("X-Goog-User-Project", g.project)
		}
	})
}

func load(ctx context.Context, pays bool) (g grant, expires time.Time, err error) {
	found, err := google.FindDefaultCredentials(ctx, readScope, cloudScope)
	if err != nil {
		return g, expires, backend.Permanent(fmt.Errorf("found no Google Cloud credentials; %s (%s)", advice, oneLine(err)))
	}
	if pays {
		var file struct {
			Project string `json:"quota_project_id"`
		}
		_ = json.Unmarshal(found.JSON, &file) // A machine's own account has no file.
		if g.project = cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.Project, os.Getenv("GOOGLE_CLOUD_PROJECT"), found.ProjectID); g.project == "" {
			return g, expires, backend.Permanent(errors.New("--request-payer needs a project to bill; set GOOGLE_CLOUD_QUOTA_PROJECT"))
		}
	}
	token, err := found.TokenSource.Token()
	if err != nil {
		failure := fmt.Errorf("cannot get a Google Cloud token; %s (%s)", advice, oneLine(err))
		if !mayPass(err) {
			failure = backend.Permanent(failure)
		}
		return g, expires, failure
	}
	g.token = token.AccessToken
	return g, token.Expiry, nil
}

// mayPass reports a token service that is busy, as opposed to one that has refused.
func mayPass(err error) bool {
	status := 0
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status = refusal.Response.StatusCode
	} else if refusal, ok := errors.AsType[*metadata.Error](err); ok {
		status = refusal.Code
	}
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
