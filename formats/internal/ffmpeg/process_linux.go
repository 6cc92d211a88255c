package ffmpeg

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxProcesses = 64

// sendBuffer is asked for; the kernel gives what net.core.wmem_max allows.
const sendBuffer = 1 << 20

// spawn starts a process that dies with ours, and that neither the terminal nor
// a scheduler's signal to a whole job reaches. ffmpeg would answer these signals
// by ending its output as if the clip ended there. A child inherits the mask of
// the thread that starts it.
func spawn(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	var blocked, old unix.Sigset_t
	for _, signal := range []syscall.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGXCPU} {
		blocked.Val[0] |= 1 << (signal - 1)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &old); err != nil {
		return err
	}
	err := cmd.Start()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil) // It cannot fail with the mask that it gave.
	return err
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
