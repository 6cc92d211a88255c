package ffmpeg

import (
	"os"
	"syscall"
)

// attributes keep the terminal's signals away. If our process dies, ffmpeg ends at its next write.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func widePipe() (r, w *os.File, err error) { return os.Pipe() }
