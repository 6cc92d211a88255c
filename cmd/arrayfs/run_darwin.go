package main

import (
	"errors"
	"os/exec"
)

// Mounting needs Linux, and `arrayfs run` says so before it would call these.

func startIsolated(bool, func(isolation) *exec.Cmd) (*exec.Cmd, error) {
	return nil, errors.ErrUnsupported
}

func keepMountsInside(isolation) error { return errors.ErrUnsupported }

func startCommand(*exec.Cmd, isolation) error { return errors.ErrUnsupported }
