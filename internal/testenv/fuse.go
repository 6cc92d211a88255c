package testenv

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

// FUSE ends a test on a machine where this user cannot mount.
func FUSE(t testing.TB) {
	t.Helper()
	if lack := lackForFUSE(); lack != "" {
		Missing(t, lack)
	}
}

// Root ends a test that cannot call mount(2) itself.
func Root(t testing.TB) {
	t.Helper()
	FUSE(t)
	if os.Geteuid() != 0 {
		Missing(t, "root")
	}
}

var lackForFUSE = sync.OnceValue(func() string {
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if runtime.GOOS != "linux" || err != nil {
		return "FUSE: Linux, with a /dev/fuse that this user may open"
	}
	defer device.Close()
	if os.Geteuid() != 0 {
		if _, err := exec.LookPath("fusermount3"); err != nil {
			return "FUSE: fusermount3, from the package fuse3"
		}
		return ""
	}
	// Without the right to mount, the kernel refuses before it looks at the target.
	if errors.Is(syscall.Unmount(os.DevNull, 0), syscall.EPERM) {
		return "FUSE: the right to mount (CAP_SYS_ADMIN)"
	}
	return ""
})
