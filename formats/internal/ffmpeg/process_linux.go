package ffmpeg

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// pipeSize is the most that an unprivileged process may ask for by default.
const pipeSize = 1 << 20

// prepare makes the process die with ours, and lets it write in long runs.
func prepare(cmd *exec.Cmd, out *os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	_, _ = unix.FcntlInt(out.Fd(), unix.F_SETPIPE_SZ, pipeSize) // A small pipe is only slower.
}
