package ffmpeg

import (
	"os"
	"os/exec"
	"syscall"
)

// maxProcesses is 1 because those that open /dev/fd/3 here share one position in the file.
const maxProcesses = 1

// spawn keeps the terminal's signals away. If our process dies, ffmpeg ends at its next write.
func spawn(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Start()
}

func widePipe() (r, w *os.File, err error) { return os.Pipe() }
