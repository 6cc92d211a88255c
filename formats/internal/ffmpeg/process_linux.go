package ffmpeg

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxProcesses = 64

// sendBuffer is asked for; the kernel gives what net.core.wmem_max allows.
const sendBuffer = 1 << 20

// attributes keep the terminal's signals away, and make the process die with ours.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// widePipe is a pair of sockets. A pipe moves single pages under one lock, which
// costs more (the benchmark fields.video).
func widePipe() (r, w *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	_ = unix.SetsockoptInt(fds[1], unix.SOL_SOCKET, unix.SO_SNDBUF, sendBuffer) // A small one is only slower.
	_ = unix.SetNonblock(fds[0], true)                                          // Else SetReadDeadline fails, and says so.
	return os.NewFile(uintptr(fds[0]), "output"), os.NewFile(uintptr(fds[1]), "output"), nil
}
