// Package fault gives errors a kind. Only fs turns a kind into an errno, and
// only the command turns one into an exit status.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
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

// Damagedf reports bytes that break their format's rules, or that are cut short.
func Damagedf(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrDamaged}
}

// Unsupportedf reports input that may be sound but that arrayfs does not read,
// such as an unknown codec or a size past a limit.
func Unsupportedf(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrUnsupported}
}

// Usagef reports a flag or an argument that cannot be applied.
func Usagef(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrUsage}
}

// Missingf reports a source or a name that does not exist.
func Missingf(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), fs.ErrNotExist}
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
			err = Damagedf("a source shrank or its disk failed during a read; mount it again")
		default:
			err = fmt.Errorf("%w, please report it: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return work()
}
