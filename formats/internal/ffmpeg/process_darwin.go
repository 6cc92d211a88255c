package ffmpeg

import (
	"os"
	"syscall"
)

// maxProcesses is 1 because those that open /dev/fd/3 here share one position in the file.
const maxProcesses = 1

// attributes keep the terminal's signals away. If our process dies, ffmpeg ends at its next write.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func widePipe() (r, w *os.File, err error) { return os.Pipe() }
