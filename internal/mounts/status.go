package mounts

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
	"unsafe"

	"github.com/arrayfs/arrayfs/internal/resources/progress"
)

// A mount tells its Status through an ioctl on its root, which needs no socket
// and no name in the tree, and which the kernel allows to just those who may
// read the mount.
const (
	// StatusSize is the length of the reply: JSON, padded with NULs.
	StatusSize = 1<<14 - 1
	// StatusRequest is _IOR('A', 'S', char[StatusSize]).
	StatusRequest = 2<<30 | StatusSize<<16 | 'A'<<8 | 'S'
)

// StatusDir is an unlisted directory in the root of a mount with an overlay.
// Any name in it holds the Status. The kernel caches names, so each is used once.
const StatusDir = ".arrayfs-status"

func (m Entry) statusFile() string { return filepath.Join(m.Point, StatusDir, rand.Text()) }

// Status is what a live mount has done. Its JSON keys are part of `arrayfs status --json`.
type Status struct {
	MountPoint string `json:"mount_point"`
	Source     string `json:"source"`
	// Unreachable says why the mount did not answer, in which case the rest is empty.
	Unreachable string    `json:"unreachable,omitempty"`
	PID         int       `json:"pid"`
	Started     time.Time `json:"started"`
	LogFile     string    `json:"log_file"`
	Overlay     string    `json:"overlay,omitempty"`
	// Bytes that the kernel's cache served again are not counted.
	MmapBytes    int64 `json:"mmap_bytes"`
	DecodedBytes int64 `json:"decoded_bytes"`
	CacheSize    int64 `json:"cache_size"`
	CacheUsed    int64 `json:"cache_used"`
	CacheHits    int64 `json:"cache_hits"`
	CacheMisses  int64 `json:"cache_misses"`
	Nodes        int   `json:"nodes"`
	Goroutines   int   `json:"goroutines"`
	ErrorCount   int64 `json:"error_count"`
	// Tasks are the scans and reductions that readers are waiting for.
	Tasks []progress.State `json:"tasks"`
	// Errors are the last distinct ones, oldest first.
	Errors []Failure `json:"errors"`
}

// A Failure is the cause of an error that readers got.
type Failure struct {
	Time    time.Time `json:"time"`
	Count   int64     `json:"count"`
	Message string    `json:"message"`
}

// patience keeps one stuck mount from hiding the others.
const patience = 10 * time.Second

// Status asks the mount's server.
func (m Entry) Status() Status {
	answer := make(chan Status, 1)
	go func() {
		status := Status{Tasks: []progress.State{}, Errors: []Failure{}}
		switch err := m.ask(&status); {
		case errors.Is(err, syscall.ENOTCONN):
			status.Unreachable = "its server has ended; unmount it, or mount over it"
		case errors.Is(err, syscall.EACCES):
			status.Unreachable = "it is another user's, and was mounted without --allow-other"
		case errors.Is(err, syscall.ENOTTY):
			status.Unreachable = "this kernel passes no ioctl to a mount, as gVisor does not; the causes of errors are in the log"
		case err != nil:
			status.Unreachable = err.Error()
		}
		answer <- status
	}()
	status := Status{Tasks: []progress.State{}, Errors: []Failure{}, Unreachable: "its server does not answer; it may be stopped, or waiting for a disk"}
	select {
	case status = <-answer:
	case <-time.After(patience):
	}
	status.MountPoint, status.Source = m.Point, cmp.Or(status.Source, m.Source)
	return status
}

func (m Entry) ask(status *Status) error {
	if m.Overlaid {
		text, err := os.ReadFile(m.statusFile())
		if err != nil {
			return err
		}
		return json.Unmarshal(text, status)
	}
	fd, err := syscall.Open(m.Point, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	reply := make([]byte, StatusSize)
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), StatusRequest, uintptr(unsafe.Pointer(&reply[0])))
	if errno != 0 {
		return errno
	}
	return json.Unmarshal(bytes.TrimRight(reply, "\x00"), status)
}
