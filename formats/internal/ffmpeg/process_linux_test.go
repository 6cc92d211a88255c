package ffmpeg

import (
	"errors"
	"io"
	"syscall"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestSignalToAWholeJobDoesNotShortenTheOutput(t *testing.T) {
	testenv.Program(t, "ffmpeg")
	const size = 16 << 20 // far more than the pipe holds
	command := Command{Program: "ffmpeg", Output: []string{"-c", "copy", "-f", "u8", "pipe:1"}}
	var rest int64
	report, err := NewClip(newRuntime(t, 0), source.Bytes("a", make([]byte, size)), "u8").Run(t.Context(), command, func(p *Process) error {
		_, err := io.CopyN(io.Discard, p.Out, 1)
		if err = errors.Join(err, p.cmd.Process.Signal(syscall.SIGTERM)); err == nil {
			rest, err = io.Copy(io.Discard, p.Out)
		}
		return err
	})
	if rest != size-1 || err != nil || report.Damage != nil {
		t.Errorf("%d of %d bytes came: %v, %v", rest+1, size, err, report.Damage)
	}
}
