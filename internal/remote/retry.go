package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	firstPause = 20 * time.Millisecond
	// The timeout has room for this many attempts that stall, and pauses.
	stallsPerTimeout = 4
	pausesPerTimeout = 12
)

var (
	errRefused   = errors.New("access is refused")
	errDirectory = fault.Missingf("it is a directory")
	errStalled   = errors.New("the server has stalled")
)

// A permanent error is not worth another attempt.
type permanent struct{ error }

func (e permanent) Unwrap() error { return e.error }

// A statusError is a server's answer with no content.
type statusError struct {
	code       int
	detail     string
	retryAfter time.Duration
	advice     string // for a refusal
}

func newStatusError(r *http.Response, detail, advice string) *statusError {
	seconds, _ := strconv.ParseUint(r.Header.Get("Retry-After"), 10, 16)
	return &statusError{r.StatusCode, detail, time.Duration(seconds) * time.Second, advice}
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
	if e.detail != "" {
		text += fmt.Sprintf(" (%q)", e.detail)
	}
	if e.Is(errRefused) {
		text += "; " + e.advice
	}
	return text
}

// Is makes 404, and nothing else, mean that an object is missing.
func (e *statusError) Is(kind error) bool {
	switch e.code {
	case http.StatusNotFound:
		return kind == fs.ErrNotExist
	case http.StatusUnauthorized, http.StatusForbidden:
		return kind == errRefused || kind == fs.ErrPermission
	}
	return false
}

func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == code
}

// transient reports whether another attempt may succeed. A server that has
// never answered is more likely mistyped than restarting.
func transient(err error, reached bool) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code >= 500 && status.code != http.StatusNotImplemented ||
			status.code == http.StatusTooManyRequests || status.code == http.StatusRequestTimeout
	}
	_, final := errors.AsType[permanent](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unnamed := errors.AsType[*net.DNSError](err)
	absent := unnamed || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, http.ErrSchemeMismatch)
	return !final && !untrusted && (reached || !absent)
}

// An attempt is one request, which is cancelled if it stalls.
type attempt struct {
	context.Context
	watchdog *time.Timer
	patience time.Duration
	// progressed is set by the work if it keeps something of a failed attempt.
	progressed bool
}

// watch returns a body whose every read has the attempt's patience.
func (a *attempt) watch(body io.Reader) io.Reader { return watched{a, body} }

type watched struct {
	*attempt
	body io.Reader
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.patience)
	defer w.watchdog.Stop()
	return w.body.Read(p)
}

// retry repeats work, with growing pauses, until it succeeds, fails for good,
// or has made no progress for the timeout. Its error names the address.
func (s *store) retry(at address, work func(*attempt) error) error {
	deadline, pause := time.Now().Add(s.Timeout), firstPause
	for attempts := 1; ; attempts++ {
		progressed, err := s.try(work)
		status, answered := errors.AsType[*statusError](err)
		if err == nil || answered || progressed {
			s.reached.LoadOrStore(at.origin(), true)
		}
		if err == nil {
			return nil
		}
		if _, reached := s.reached.Load(at.origin()); !transient(err, reached) {
			return redacted{at.name(), err}
		}
		if progressed {
			deadline, pause = time.Now().Add(s.Timeout), firstPause
			continue
		}
		wait := pause/2 + rand.N(pause/2+1)
		if answered {
			wait = max(wait, min(status.retryAfter, s.Timeout/2))
		}
		if time.Until(deadline) < wait {
			return redacted{at.name(), fmt.Errorf("gave up after %d attempts in %s: %w", attempts, s.Timeout, err)}
		}
		s.Log.Debugf("%v; trying again", redacted{at.name(), err})
		time.Sleep(wait)
		pause = min(2*pause, s.Timeout/pausesPerTimeout)
	}
}

func (s *store) try(work func(*attempt) error) (progressed bool, err error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	a := &attempt{Context: ctx, patience: s.Timeout / stallsPerTimeout}
	a.watchdog = time.AfterFunc(a.patience, func() { cancel(errStalled) })
	defer a.watchdog.Stop()
	err = work(a)
	if _, final := errors.AsType[permanent](err); err != nil && !final && ctx.Err() != nil {
		err = errStalled
	}
	return a.progressed, err
}

// redacted is a failure as it leaves this package. It keeps only the kinds of
// its cause: a connection's io.EOF must not pass for the end of a source, nor a
// missing file of credentials for a missing object.
type redacted struct {
	name  string
	cause error
}

func (e redacted) Error() string { return e.name + ": " + Redact(e.cause.Error()) }

func (e redacted) Is(kind error) bool {
	switch kind {
	case fs.ErrNotExist:
		return hasStatus(e.cause, http.StatusNotFound) || errors.Is(e.cause, errDirectory)
	case errRefused, fs.ErrPermission, errDirectory, fault.ErrUnsupported:
		return errors.Is(e.cause, kind)
	case fault.ErrTransient:
		return !e.Is(fs.ErrNotExist) && !e.Is(fault.ErrUnsupported)
	}
	return false
}
