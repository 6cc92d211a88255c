package ffmpeg

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// echo runs ffmpeg as a pipe that changes nothing.
func echo(t *testing.T, src source.Source) (string, error) {
	var out []byte
	command := Command{Program: "ffmpeg", Output: []string{"-c", "copy", "-f", "u8", "pipe:1"}}
	report, err := NewClip(newRuntime(t, 0), src, "u8").Run(t.Context(), command, func(p *Process) (err error) {
		out, err = io.ReadAll(p.Out)
		return err
	})
	return string(out), errors.Join(err, report.Damage)
}

func TestProcessSeesOnlyTheClip(t *testing.T) {
	testenv.Program(t, "ffmpeg")
	const content = "before, the clip, after"
	path := filepath.Join(t.TempDir(), "-i concat:a|b,.tar")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	place, err := source.NewLocal(source.LocalOptions{}).Locate(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	for name, outer := range map[string]source.Source{"on disk": place.File, "in memory": source.Bytes("a", []byte(content))} {
		if got, err := echo(t, source.Section(source.Section(outer, 3, 18), 5, 8)); got != "the clip" || err != nil {
			t.Errorf("%s: ffmpeg saw %q: %v", name, got, err)
		}
	}
	if got, err := echo(t, source.Section(place.File, 8, 0)); got != "" || !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("of an empty clip ffmpeg saw %q: %v", got, err)
	}
}

func TestMissingProgramSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := echo(t, source.Bytes("a.mp4", []byte("content")))
	if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "a.mp4") || !strings.Contains(err.Error(), "install the package ffmpeg") {
		t.Errorf("got %v", err)
	}
}

func TestLogFindsALossAmongAnyAmountOfChatter(t *testing.T) {
	var l log
	text := strings.Repeat("[swscaler @ 0x1] [warning] deprecated pixel format used\n", 5000) +
		"[h264 @ 0x2] [error] " + strings.Repeat("x", 2*maxLine) + "\n[matroska,webm @ 0x3] [error] File ended prematurely\n"
	for ; text != ""; text = text[min(37, len(text)):] {
		_, _ = l.Write([]byte(text[:min(37, len(text))]))
	}
	if !l.lost || len(l.complaints) != 2 || l.complaints[1] != "File ended prematurely" {
		t.Errorf("lost is %v, with the complaints %q", l.lost, l.complaints)
	}
}
