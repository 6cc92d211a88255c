package hub

import (
	"net/http"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

// maxMessage bounds what is repeated of the Hub's own words.
const maxMessage = 500

// explain gives the Hub's reason for a refusal, and what to do about it.
func (s *service) explain(r *http.Response) error {
	_, sent, _ := strings.Cut(r.Request.Header.Get("Authorization"), "Bearer ")
	message := r.Header.Get("X-Error-Message")
	if used := s.token.get(); used != "" {
		message = strings.ReplaceAll(message, used, "...")
	}
	if sent != "" {
		message = strings.ReplaceAll(message, sent, "...")
	}
	message = message[:min(len(message), maxMessage)]
	code := r.Header.Get("X-Error-Code")
	if rest.Origin(r.Request.URL) != s.origin && code == "" {
		return notAnAbsence(rest.StatusError(r, message, "that is "+r.Request.URL.Host+", to which the Hub redirects; check that no proxy blocks it"))
	}
	advice := s.token.advice()
	switch {
	case code == "GatedRepo":
		advice = "the repository is gated: accept its terms on its page, and " + advice
	case r.StatusCode == http.StatusUnauthorized && sent == "":
		code = "RepoNotFound" // The Hub does not tell a stranger which private repositories exist.
		fallthrough
	case code == "RepoNotFound":
		advice = "check the name, which for a dataset begins with hf://datasets/; if the repository is private, " + advice
	}
	err := rest.StatusError(r, message, advice)
	// A mount outlives a token, and `hf auth login` may have saved a new one.
	if err.Kind == backend.Denied && s.token.load() == nil && s.token.get() != sent && rest.Origin(r.Request.URL) == s.origin {
		err.Kind = backend.Busy
		return err
	}
	switch {
	case code == "RepoNotFound":
		if err.Kind != backend.Denied {
			err.Text += "; " + advice
		}
		err.Kind = backend.NoStore
	case code == "RevisionNotFound":
		err.Kind = backend.NoStore
		err.Text += "; name a branch, tag or commit after the @, with %2F for a slash in it"
	case code == "EntryNotFound":
	case r.StatusCode == http.StatusTooManyRequests && sent == "":
		err.Text += "; the Hub allows more requests with a token: " + advice
	case r.StatusCode == http.StatusTooManyRequests:
		err.Text += "; the Hub counts all requests with this HF_TOKEN, so run fewer at once, or name fewer files"
	default:
		return notAnAbsence(err)
	}
	return err
}

// notAnAbsence keeps a 404 from a proxy or a CDN from passing for a file that the commit lacks.
func notAnAbsence(err *backend.Error) *backend.Error {
	if err.Kind == backend.Absent {
		err.Kind = backend.Refused
	}
	return err
}
