// Package fault gives errors a kind. Only fs turns a kind into an errno, and
// only the command turns one into an exit status.
//
// Damaged, unsupported and missing are facts about a source, which may be
// remembered, saved, or turned into a warning. A transient failure is not, and
// it outranks them: an error that is made from one is transient and nothing else.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"slices"
	"syscall"
)

// The kinds, for errors.Is. What is missing is fs.ErrNotExist.
var (
	ErrDamaged     = errors.New("source is damaged")
	ErrUnsupported = errors.New("source is unknown or unsupported")
	ErrUsage       = errors.New("options do not fit the source")
)

// kinded adds a kind to an error and leaves its message as it is.
type kinded struct {
	error
	kind error
}

func (e kinded) Unwrap() []error { return []error{e.error, e.kind} }

// newError makes an error of a kind, unless one of args is a transient failure.
func newError(kind error, format string, args ...any) error {
	for _, arg := range args {
		if cause, ok := arg.(error); ok && IsTransient(cause) {
			return Transientf(format, args...)
		}
	}
	return kinded{fmt.Errorf(format, args...), kind}
}

// Damagedf reports bytes that break their format's rules, or that are cut short.
func Damagedf(format string, args ...any) error { return newError(ErrDamaged, format, args...) }

// Unsupportedf reports input that may be sound but that arrayfs does not read,
// such as an unknown codec or a size past a limit.
func Unsupportedf(format string, args ...any) error { return newError(ErrUnsupported, format, args...) }

// Usagef reports a flag or an argument that cannot be applied.
func Usagef(format string, args ...any) error { return newError(ErrUsage, format, args...) }

// Missingf reports a source or a name that does not exist.
func Missingf(format string, args ...any) error { return newError(fs.ErrNotExist, format, args...) }

// ErrTransient is the kind that Transientf gives. Test for it with IsTransient.
var ErrTransient = errors.New("source cannot be read just now")

// transient hides the kinds of its cause: a connection's io.EOF must not pass
// for the end of a source, nor a missing file of credentials for a missing object.
type transient struct{ cause error }

func (e transient) Error() string { return e.cause.Error() }

func (e transient) Is(kind error) bool {
	return kind == ErrTransient || slices.Contains(transientCauses, kind) && errors.Is(e.cause, kind)
}

// transientCauses are the failures of the machine, and of a caller who has left.
var transientCauses = []error{
	context.Canceled, context.DeadlineExceeded,
	syscall.EAGAIN, syscall.EINTR, syscall.EIO, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM,
	syscall.ENOSPC, syscall.ENOTCONN, syscall.ESTALE, syscall.ETIMEDOUT,
}

// Transientf reports a failure that says nothing about a source's bytes: that of
// a network, a signal, a clock or a tool, or a source that changed while it was read.
func Transientf(format string, args ...any) error { return transient{fmt.Errorf(format, args...)} }

// IsTransient reports whether another try, or another mount, may not meet err.
// Such an error is passed on, and nothing that it shaped is kept.
func IsTransient(err error) bool {
	return errors.Is(err, ErrTransient) || slices.ContainsFunc(transientCauses, func(cause error) bool { return errors.Is(err, cause) })
}

// ErrPanic marks an error that Guard made from a bug, so that tests can tell
// it from a proper refusal.
var ErrPanic = errors.New("internal error")

// Guard runs work and turns a panic into an error, so that one bad decode
// fails one read. That includes the memory fault of touching a mapping whose
// file has shrunk. Every goroutine that parses or decodes runs under it.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = Transientf("a source shrank or its disk failed during a read; mount it again")
		default:
			err = fmt.Errorf("%w, please report it: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return work()
}
