package ffmpeg

import (
	"os"
	"os/exec"
	"syscall"
)

// prepare keeps the terminal's signals away. If our process dies, ffmpeg ends
// at its next write.
func prepare(cmd *exec.Cmd, _ *os.File) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
