package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"syscall"

	fuse "github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// The exit statuses.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitUnsupported = 3 // or missing, or unknown
	exitDamaged     = 4
	exitCannotMount = 5

	// These are a shell's.
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

// An exitStatus ends the command with no message, since another process gave one.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func statusOf(err error) int {
	switch {
	case errors.Is(err, fuse.ErrCannotMount):
		return exitCannotMount
	case errors.Is(err, fault.ErrUsage):
		return exitUsage
	case errors.Is(err, fault.ErrDamaged):
		return exitDamaged
	case errors.Is(err, fault.ErrUnsupported), errors.Is(err, fs.ErrNotExist):
		return exitUnsupported
	}
	return exitFailure
}

// statusOfChild passes on how a child ended, as a shell does.
func statusOfChild(waitErr error) error {
	ended, ok := errors.AsType[*exec.ExitError](waitErr)
	if !ok {
		return waitErr
	}
	if status := ended.Sys().(syscall.WaitStatus); status.Signaled() {
		return exitStatus(exitSignalled + int(status.Signal()))
	}
	return exitStatus(ended.ExitCode())
}
