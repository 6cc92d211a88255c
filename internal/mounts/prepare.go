package mounts

import (
	"errors"
	"fmt"
	"os"
)

// ErrCannotMount marks every error of Prepare, and of mounting.
var ErrCannotMount = errors.New("cannot mount")

// Prepare makes the mount point if it is missing, takes away an arrayfs mount
// there whose server has ended, and returns its real path. A command calls it
// early, so that a bad mount point shows before sources are indexed.
func Prepare(mountPoint string) (string, error) {
	real, err := prepare(mountPoint)
	if err != nil {
		return "", fmt.Errorf("%w at %s: %w", ErrCannotMount, mountPoint, err)
	}
	return real, nil
}

func prepare(mountPoint string) (string, error) {
	if err := checkDevice(); err != nil {
		return "", err
	}
	if _, err := List(); err != nil {
		return "", err
	}
	for old, ok := At(mountPoint); ok; old, ok = At(mountPoint) {
		if !old.Dead() {
			return "", fmt.Errorf("it is busy: %s is mounted there; run `arrayfs unmount` on it, or choose another directory", old.Source)
		}
		if err := old.Unmount(true); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(mountPoint, 0o755); errors.Is(err, os.ErrPermission) {
		return "", fmt.Errorf("%w; choose a directory that you may write to", errors.Unwrap(err))
	} else if err != nil {
		return "", fmt.Errorf("%w; the last argument must be a directory, or a name for a new one", errors.Unwrap(err))
	}
	return RealPath(mountPoint)
}
