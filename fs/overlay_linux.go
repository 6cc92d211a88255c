package fs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

// layers names the directories from inside the overlay's, whose own name may hold a comma or a colon.
const layers = "lowerdir=" + lowerDir + ",upperdir=" + UpperDir + ",workdir=" + workDir

// mount joins the layers at point: by the kernel if it will, and else by fuse-overlayfs.
func (o *Overlay) mount(point, name string, options Options) error {
	refusal := asBystander(func() error { return o.mountInKernel(point, name, options) })
	if refusal == nil {
		return nil
	}
	why := fmt.Sprintf("the kernel's overlayfs cannot write to %s (%v), as on NFS or in a container's own layer; choose a directory on a local disk or a volume, or", o.dir, refusal)
	if errors.Is(refusal, unix.EPERM) {
		why = "only root may mount the kernel's overlayfs;"
	} else if errors.Is(refusal, unix.ENODEV) {
		why = "this kernel has no overlayfs; run `modprobe overlay`, or"
	}
	program, err := exec.LookPath("fuse-overlayfs")
	if err != nil {
		return fmt.Errorf("%s install the package fuse-overlayfs", why)
	}
	if err := o.mountByProgram(program, point, options); err != nil {
		return fmt.Errorf("%s mend fuse-overlayfs, which failed: %w", why, err)
	}
	return nil
}

// mountInKernel waits for our own server, and needs a working directory of its own.
func (o *Overlay) mountInKernel(point, name string, options Options) error {
	if err := unix.Chdir(o.dir); err != nil {
		return err
	}
	defer func() { _ = unix.Chdir("/") }()
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV)
	if options.NoExec {
		flags |= unix.MS_NOEXEC
	}
	// With any of these features on, the sources could not change between mounts.
	// userxattr turns the last two off, and lets an ordinary user's overlay and root's share a directory.
	const plain = layers + ",index=off,xino=off,"
	err := unix.Mount(name, point, "overlay", flags, plain+"userxattr")
	if errors.Is(err, unix.EINVAL) { // before Linux 5.11
		err = unix.Mount(name, point, "overlay", flags, plain+"metacopy=off,redirect_dir=off")
	}
	var status unix.Statfs_t
	if err == nil && unix.Statfs(point, &status) == nil && status.Flags&unix.ST_RDONLY != 0 {
		// The kernel mounts read-only where it cannot use the work directory.
		return errors.Join(unix.EROFS, unix.Unmount(point, unix.MNT_DETACH))
	}
	return err
}

// mountByProgram starts fuse-overlayfs, which ends with its mount or with this process.
func (o *Overlay) mountByProgram(program, point string, options Options) error {
	// With a timeout it would take a listing for all that a directory holds, and
	// lose the names that are not listed. static_nlink spares a listing at each lookup.
	data := layers + ",timeout=0,static_nlink,nosuid,nodev"
	if options.NoExec {
		data += ",noexec"
	}
	if options.AllowOther {
		data += ",allow_other"
	}
	var said bytes.Buffer
	ctx, giveUp := context.WithCancel(context.Background())
	defer time.AfterFunc(time.Minute, giveUp).Stop()
	command := exec.CommandContext(ctx, program, "-f", "-o", data, point)
	command.Args[0] = mounts.OverlaySubtype // libfuse names the mount after its program
	command.Dir, command.Stderr = o.dir, &said
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	ended := make(chan error, 1)
	go func() {
		runtime.LockOSThread() // Pdeathsig comes when the thread that started it ends
		defer runtime.UnlockOSThread()
		ended <- command.Run()
	}()
	for {
		select {
		case err := <-ended:
			return fmt.Errorf("%s (%v)", bytes.TrimSpace(said.Bytes()), err) //nolint:errorlint // it may be nil
		case <-time.After(5 * time.Millisecond):
			if _, ok := mounts.AtRealPath(point); ok {
				return nil
			}
		}
	}
}
