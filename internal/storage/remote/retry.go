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
	"sync/atomic"
	"syscall"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

const (
	firstPause = 20 * time.Millisecond
	// The timeout has room for this many attempts that stall, and pauses.
	stallsPerTimeout = 4
	pausesPerTimeout = 12
	// A server that has just used up the timeout gets this part of it.
	graceDivisor = 8
	// A request waits this many times for a rate limit, and each time this long at most, before the timeout runs.
	maxLimits, maxLimitWait = 4, 15 * time.Minute
)

var (
	errNoBucket = errors.New("there is no such bucket")
	errStalled  = errors.New("the server has stalled")
)

// worthRetrying reports whether another attempt may succeed. A server that has
// never answered is more likely mistyped than restarting.
func worthRetrying(err error, reached bool) bool {
	if backend.IsAnswer(err) {
		return backend.Is(err, backend.Busy) || backend.Is(err, backend.Limited)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unnamed := errors.AsType[*net.DNSError](err)
	absent := unnamed || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, http.ErrSchemeMismatch)
	return !backend.IsPermanent(err) && !untrusted && (reached || !absent)
}

// An attempt is one request, which is cancelled if it stalls.
type attempt struct {
	context.Context
	clock *stopwatch
	// waiting is the clock's reading when the wait for the server began, or notWaiting.
	waiting atomic.Int64
	// progressed is set by the work if it keeps something of a failed attempt.
	progressed bool
}

const notWaiting = -1

// Value lets a store find its backend.Monitor.
func (a *attempt) Value(key any) any {
	if key == (backend.MonitorKey{}) {
		return a
	}
	return a.Context.Value(key)
}

// Arrived implements backend.Monitor.
func (a *attempt) Arrived() { a.waiting.Store(int64(a.clock.elapsed())) }

// Progressed implements backend.Monitor.
func (a *attempt) Progressed() {
	a.progressed = true
	a.Arrived()
}

// watch returns a body whose every read has the attempt's patience.
func (a *attempt) watch(body io.Reader) io.Reader { return watched{a, body} }

type watched struct {
	*attempt
	body io.Reader
}

func (w watched) Read(p []byte) (int, error) {
	w.waiting.Store(int64(w.clock.elapsed()))
	defer w.waiting.Store(notWaiting)
	return w.body.Read(p)
}

// A server is what is known of an origin.
type server struct {
	reached atomic.Bool
	// gaveUp is when a request last used up the timeout, with no answer since.
	gaveUp atomic.Pointer[time.Time]
	// limitedUntil is the end of the last wait that the user was told of, in Unix seconds.
	limitedUntil atomic.Int64
}

func (s *client) serverOf(at address) *server {
	known, _ := s.servers.LoadOrStore(at.origin(), new(server))
	return known.(*server)
}

// allowance returns how long a request may go without progress. One that follows
// a request that gave up is most often part of the same read, such as the
// kernel's second try, so it gets only the time that a healthy server needs.
func (s *client) allowance(server *server) time.Duration {
	if at := server.gaveUp.Load(); at != nil && time.Since(*at) < s.Timeout/2 {
		return min(s.Timeout, max(s.Timeout/graceDivisor, time.Second))
	}
	return s.Timeout
}

// retry repeats work, with growing pauses, until it succeeds, fails for good,
// or has made no progress for the timeout. Its error names the address, unless it is ctx's.
func (s *client) retry(ctx context.Context, at address, work func(*attempt) error) error {
	server, clock := s.serverOf(at), newStopwatch(s.Timeout)
	allowed := s.allowance(server)
	deadline, pause, limits := allowed, firstPause, 0
	for attempts := 1; ; attempts++ {
		progressed, err := try(ctx, clock, min(s.Timeout/stallsPerTimeout, deadline-clock.elapsed()), work)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		status, answered := errors.AsType[*backend.Error](err)
		if err == nil || answered || progressed {
			server.reached.Store(true)
		}
		final := err == nil || !worthRetrying(err, server.reached.Load())
		if final || progressed {
			server.gaveUp.Store(nil)
		}
		switch {
		case err == nil:
			return nil
		case final:
			return redacted{at.name(), err}
		case progressed:
			allowed = s.Timeout
			deadline, pause, limits = clock.elapsed()+allowed, firstPause, 0
			continue
		}
		wait := pause/2 + rand.N(pause/2+1)
		if answered && status.Kind == backend.Limited {
			if wait += status.RetryAfter; status.RetryAfter > maxLimitWait {
				return redacted{at.name(), fmt.Errorf("the rate limit is used up, so try again in %s: %w", status.RetryAfter.Round(time.Second), err)}
			}
			if limits++; limits <= maxLimits {
				deadline += wait + clock.tick
				s.announce(server, redacted{at.name(), err}, status.RetryAfter)
			}
		} else if answered {
			wait = max(wait, min(status.RetryAfter, s.Timeout/2))
		}
		if deadline-clock.elapsed() < wait+clock.tick {
			if allowed == s.Timeout {
				server.gaveUp.Store(new(time.Now()))
			}
			return redacted{at.name(), fmt.Errorf("gave up after %d attempts in %s: %w", attempts, allowed, err)}
		}
		s.Log.Debugf("%v; trying again", redacted{at.name(), err})
		clock.sleep(ctx, wait)
		pause = min(2*pause, s.Timeout/pausesPerTimeout)
	}
}

// announce tells the user of a wait for a rate limit, once for all requests that share it.
func (s *client) announce(server *server, cause error, wait time.Duration) {
	now := time.Now()
	if told := server.limitedUntil.Load(); told <= now.Unix() && server.limitedUntil.CompareAndSwap(told, now.Add(wait).Unix()) {
		s.Log.Warnf("waiting %s, as the rate limit is used up: %v", wait.Round(time.Second), cause)
	}
}

// try runs work once, and cancels it when it has waited for the server too long.
func try(ctx context.Context, clock *stopwatch, patience time.Duration, work func(*attempt) error) (progressed bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &attempt{Context: ctx, clock: clock}
	a.waiting.Store(int64(clock.elapsed()))
	go func() {
		ticks := time.NewTicker(clock.tick)
		defer ticks.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks.C:
				if now, since := clock.elapsed(), a.waiting.Load(); since != notWaiting && now-time.Duration(since) >= patience {
					cancel()
				}
			}
		}
	}()
	err = work(a)
	if err != nil && !backend.IsPermanent(err) && ctx.Err() != nil {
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
		return backend.Is(e.cause, backend.Absent) || e.Is(backend.ErrDirectory)
	case fs.ErrPermission:
		return backend.Is(e.cause, backend.Denied)
	case errNoBucket:
		return backend.Is(e.cause, backend.NoStore)
	case backend.ErrDirectory, fault.ErrUnsupported:
		return errors.Is(e.cause, kind)
	case fault.ErrTransient:
		return !e.Is(fs.ErrNotExist) && !e.Is(fault.ErrUnsupported)
	}
	return false
}

// isSettled reports a server's final answer about one request, such as 403.
func isSettled(err error) bool {
	failed, ok := errors.AsType[redacted](err)
	return ok && backend.IsAnswer(failed.cause) && !worthRetrying(failed.cause, true) && !failed.Is(errNoBucket)
}
