package fs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

// connect mounts by system call where that is allowed, and else through
// fusermount3, and returns the device. go-fuse could mount, but it lets children
// inherit the device, which keeps a dead mount's readers waiting, and it gives
// the watchdog no descriptor.
func connect(point, name string, options Options) (*os.File, error) {
	device, err := mountDirectly(point, name, options)
	if !errors.Is(err, os.ErrPermission) {
		return device, err
	}
	if os.Geteuid() == 0 {
		return nil, fmt.Errorf("even root has no right to mount here (%w); start the container with `--cap-add SYS_ADMIN`, "+
			"and under AppArmor with `--security-opt apparmor=unconfined`, or use `arrayfs run`. %s", err, mounts.WithoutFUSE)
	}
	helper, err := mounts.Fusermount()
	if err != nil {
		return nil, fmt.Errorf("an ordinary user needs fusermount3; install the package fuse3, or use `arrayfs run`, which does without. %s", mounts.WithoutFUSE)
	}
	return mountThrough(helper, point, name, options)
}

// mountData is the options that both ways of mounting take as text.
func mountData(options Options) string {
	data := fmt.Sprint("max_read=", maxRead)
	if options.AllowOther {
		data += ",allow_other,default_permissions"
	}
	return data
}

func mountDirectly(point, name string, options Options) (*os.File, error) {
	device, err := mounts.OpenDevice()
	if err != nil {
		return nil, err
	}
	// Read-only is a flag alone: gVisor and older kernels refuse "ro" in the data.
	flags := uintptr(unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV)
	if options.NoExec {
		flags |= unix.MS_NOEXEC
	}
	data := fmt.Sprintf("fd=%d,rootmode=%o,user_id=%d,group_id=%d,%s", device.Fd(), unix.S_IFDIR, os.Geteuid(), os.Getegid(), mountData(options))
	if err := unix.Mount(name, point, "fuse."+mounts.Subtype, flags, data); err != nil {
		device.Close()
		return nil, err
	}
	return device, nil
}

// mountThrough runs fusermount3, which sends the device back over a socket.
func mountThrough(helper, point, name string, options Options) (*os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[0])
	helperEnd := os.NewFile(uintptr(pair[1]), "the socket to fusermount3")
	defer helperEnd.Close()

	name = strings.NewReplacer(`\`, `\\`, `,`, `\,`).Replace(name)
	data := fmt.Sprintf("ro,nosuid,nodev,fsname=%s,subtype=%s,%s", name, mounts.Subtype, mountData(options))
	if options.NoExec {
		data += ",noexec"
	}
	command := exec.Command(helper, "-o", data, "--", point)
	command.Env, command.ExtraFiles = []string{"_FUSE_COMMFD=3"}, []*os.File{helperEnd}
	if said, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("fusermount3 refused (%s: %w); you must own the mount point, and --allow-other needs user_allow_other in /etc/fuse.conf",
			bytes.TrimSpace(said), err)
	}

	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); err == nil && len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), mounts.Device), nil
		}
	}
	return nil, fmt.Errorf("%s sent no descriptor of %s; reinstall the package fuse3", helper, mounts.Device)
}

// widenReadAhead lets the kernel keep several long reads in flight (the
// benchmark "long member"). Only root may, and others do well enough without.
func widenReadAhead(mount mounts.Entry) {
	_ = os.WriteFile("/sys/class/bdi/"+mount.Device+"/read_ahead_kb", []byte("4096"), 0)
}

// directFlag marks the reads of a file that its reader opened for direct I/O.
const directFlag = unix.O_DIRECT
