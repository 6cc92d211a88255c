package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	fuse "github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/mounts"
)

// startIsolated starts the server with the best isolation that this user may
// have. A user namespace comes last, since setuid programs do not work in one.
func startIsolated(overlaid bool, prepare func(isolation) *exec.Cmd) (*exec.Cmd, error) {
	server := prepare(mountNamespace)
	server.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS}
	if err := server.Start(); !errors.Is(err, syscall.EPERM) {
		return server, err
	}
	if fusermountHelps() {
		server = prepare(ownDirectory)
		return server, server.Start()
	}
	server = prepare(userNamespace)
	server.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
	if overlaid { // overlayfs makes its work directory with no permissions. Here this covers the user's own files alone.
		server.SysProcAttr.AmbientCaps = append(server.SysProcAttr.AmbientCaps, unix.CAP_DAC_OVERRIDE)
	}
	if err := server.Start(); err != nil {
		return nil, noNamespace(errors.Unwrap(err))
	}
	return server, nil
}

// fusermountHelps is false for conda's copy, which is not setuid root, in a user
// namespace, and in containers that forbid gaining privileges. Root gains none by it.
func fusermountHelps() bool {
	path, err := mounts.Fusermount()
	if err != nil || os.Geteuid() == 0 {
		return false
	}
	var file unix.Stat_t
	forbidden, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	return unix.Stat(path, &file) == nil && file.Mode&unix.S_ISUID != 0 && file.Uid == 0 && forbidden != 1
}

func noNamespace(cause error) error {
	return fmt.Errorf("%w: there is no usable fusermount3, and a namespace is refused (%w); install the package fuse3, "+
		"allow user namespaces (sysctl user.max_user_namespaces, kernel.apparmor_restrict_unprivileged_userns), "+
		"or start the container with `--cap-add SYS_ADMIN --security-opt apparmor=unconfined`", fuse.ErrCannotMount, cause)
}

// keepMountsInside still lets the machine's new mounts in, an automounter's among them.
func keepMountsInside(how isolation) error {
	if how == ownDirectory {
		return nil
	}
	// In gVisor or a chroot it is EINVAL. The mount then works, though others may see it.
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, ""); err != nil && !errors.Is(err, syscall.EINVAL) {
		return noNamespace(err)
	}
	return nil
}

// startCommand starts a command that cannot outlive the server, and that lacks
// the capabilities which the server was given to mount.
func startCommand(command *exec.Cmd, how isolation) error {
	runtime.LockOSThread() // for good: both are properties of the thread that starts it
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if how == userNamespace {
		if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
			return err
		}
	}
	return command.Start()
}
