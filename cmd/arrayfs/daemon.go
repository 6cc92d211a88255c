package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	fuse "github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/storage/remote/credential"
)

// Go cannot fork, so a background mount is this program run again. The child
// shares the parent's stderr until it has mounted, and then says so on a pipe.
// If the pipe closes in silence, the child has failed and has said why.
const (
	childVariable = "_ARRAYFS_DAEMON"
	readyFD       = 3
)

// startDaemon returns once a child serves the mount, or with the child's exit status.
func startDaemon(quiet bool) error {
	program, err := os.Executable()
	if err != nil {
		return fmt.Errorf("%w: arrayfs cannot find its own program (%w); run `mount -t proc proc /proc`", fuse.ErrCannotMount, err)
	}
	ready, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), childVariable+"=1"),
		Stderr: os.Stderr, ExtraFiles: []*os.File{childEnd},
	}
	if err := startForwarding(child, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP); err != nil {
		return err
	}
	childEnd.Close()
	if message, _ := io.ReadAll(ready); len(message) > 0 {
		if !quiet {
			fmt.Println(printable(string(message)))
		}
		return nil
	}
	return statusOfChild(child.Wait())
}

// startForwarding starts child, which from then on gets the signals meant for us.
func startForwarding(child *exec.Cmd, forwarded ...os.Signal) error {
	signals := catch(forwarded)
	if err := child.Start(); err != nil {
		return err
	}
	go func() {
		for s := range signals {
			_ = child.Process.Signal(s) // it may have ended
		}
	}()
	return nil
}

// catch leaves alone the signals that are ignored: a child inherits that, as nohup means it to.
func catch(wanted []os.Signal) <-chan os.Signal {
	signals := make(chan os.Signal, len(wanted))
	for _, s := range wanted {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

// A parentPipe leads to the process that waits for the mount.
type parentPipe struct{ *os.File }

// awaitingParent returns nil unless startDaemon started this process.
func awaitingParent() *parentPipe {
	if os.Getenv(childVariable) == "" {
		return nil
	}
	os.Unsetenv(childVariable)
	syscall.CloseOnExec(readyFD)
	return &parentPipe{os.NewFile(readyFD, "the pipe to arrayfs mount")}
}

// detach lets go of the terminal and the working directory, and tells the
// parent. It comes after the mount, because an automount point makes any
// process wait that has left the automounter's process group.
func (p *parentPipe) detach(log *os.File, message string) error {
	defer p.Close()
	credential.AnchorPaths()
	_, sessionErr := unix.Setsid()
	if err := errors.Join(sessionErr, os.Chdir("/"), unix.Dup2(int(log.Fd()), syscall.Stderr)); err != nil {
		return err
	}
	_, err := p.WriteString(message)
	return err
}
