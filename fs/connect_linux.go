package fs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

const (
	device      = "/dev/fuse"
	withoutFUSE = "`arrayfs ls`, `cat` and `export` work without FUSE"
)

func checkDevice() error {
	opening.Lock()
	defer opening.Unlock()
	file, err := os.OpenFile(device, os.O_RDWR, 0)
	switch {
	case err == nil:
		return file.Close()
	case errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENODEV):
		return fmt.Errorf("there is no %s; run `modprobe fuse`, or start the container with `--device /dev/fuse --cap-add SYS_ADMIN`. %s", device, withoutFUSE)
	}
	return fmt.Errorf("%w; have root run `chmod 666 %s`, or start the container with `--device /dev/fuse`. %s", err, device, withoutFUSE)
}

// connect mounts by system call where that is allowed, and else through fusermount3.
func connect(handler *server, point string, options *fuse.MountOptions) (*fuse.Server, error) {
	direct := *options
	direct.DirectMountStrict = true
	direct.DirectMountFlags = syscall.MS_RDONLY | syscall.MS_NOSUID | syscall.MS_NODEV
	kernel, err := mountAndKeepDevice(handler, point, &direct)
	if !errors.Is(err, os.ErrPermission) {
		return kernel, err
	}
	if os.Geteuid() == 0 {
		return nil, fmt.Errorf("even root has no right to mount here (%w); start the container with `--cap-add SYS_ADMIN`, "+
			"and under AppArmor with `--security-opt apparmor=unconfined`, or use `arrayfs run`. %s", err, withoutFUSE)
	}
	if _, err := mounts.Fusermount(); err != nil {
		return nil, fmt.Errorf("an ordinary user needs fusermount3; install the package fuse3, or use `arrayfs run`, which does without. %s", withoutFUSE)
	}
	if kernel, err = mountAndKeepDevice(handler, point, options); err != nil && !errors.Is(err, errNoProc) {
		return nil, errors.New("fusermount3 refused, for the reason above; you must own the mount point, and --allow-other needs user_allow_other in /etc/fuse.conf")
	}
	return kernel, err
}

var errNoProc = errors.New("/proc is not mounted; run `mount -t proc proc /proc`")

// opening is held while a descriptor of the device comes into being.
var opening sync.Mutex

// mountAndKeepDevice gives handler its own descriptor of the connection. go-fuse
// does not tell its one, which shows as the one that is new.
func mountAndKeepDevice(handler *server, point string, options *fuse.MountOptions) (*fuse.Server, error) {
	opening.Lock()
	defer opening.Unlock()
	before := deviceDescriptors()
	kernel, err := fuse.NewServer(handler, point, options)
	if err != nil {
		return nil, err
	}
	for _, fd := range deviceDescriptors() {
		if !slices.Contains(before, fd) {
			syscall.CloseOnExec(fd) // a child that inherited it would keep a dead mount's readers waiting
			own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
			handler.device = os.NewFile(uintptr(own), device)
			return kernel, err
		}
	}
	return nil, errors.Join(errNoProc, kernel.Unmount())
}

func deviceDescriptors() (found []int) {
	paths, _ := filepath.Glob("/proc/self/fd/*")
	for _, path := range paths {
		if target, _ := os.Readlink(path); target == device {
			fd, _ := strconv.Atoi(filepath.Base(path))
			found = append(found, fd)
		}
	}
	return found
}

// widenReadAhead lets the kernel keep several long reads in flight (the
// benchmark "long member"). Only root may, and others do well enough without.
func widenReadAhead(mount mounts.Entry) {
	_ = os.WriteFile("/sys/class/bdi/"+mount.Device+"/read_ahead_kb", []byte("4096"), 0)
}
